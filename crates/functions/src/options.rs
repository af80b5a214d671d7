//! Options as data: what a function accepts, and what a call sets.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_data::ArrayData;
use arrow_schema::{DataType, FieldRef};
use twinarrow_device::{Error, Result};

use crate::{Function, Scalar, TypeName, Value};

/// One of pyarrow's options classes.
#[derive(Debug)]
pub struct OptionsClass {
    /// Such as `ScalarAggregateOptions`.
    pub name: &'static str,
    /// In the order of the class's constructor.
    pub fields: &'static [OptionField],
    /// How many of the first fields may be given by position.
    pub positional: usize,
}

/// One option of a class.
#[derive(Debug)]
pub struct OptionField {
    /// Its keyword.
    pub name: &'static str,
    /// What it may be set to.
    pub kind: OptionKind,
    /// Its value when a call does not set it. `None` if a call must.
    pub default: Option<OptionValue>,
    /// One sentence on what it does.
    pub doc: &'static str,
}

/// The values that an option accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OptionKind {
    /// An [`OptionValue::Bool`].
    Bool,
    /// An [`OptionValue::Int`].
    Int,
    /// An [`OptionValue::Text`].
    Text,
    /// An [`OptionValue::Bytes`] or an [`OptionValue::Text`].
    Bytes,
    /// An [`OptionValue::Int`] or an [`OptionValue::Text`], such as a field's position or name.
    IntOrText,
    /// An [`OptionValue::Scalar`]. A float is one.
    Scalar,
    /// An [`OptionValue::Array`].
    Array,
    /// An [`OptionValue::List`] of these.
    List(&'static OptionKind),
    /// An [`OptionValue::List`] of texts, which are keys and values in turn.
    Metadata,
    /// An [`OptionValue::Text`] among these.
    Choice(&'static [&'static str]),
    /// An [`OptionValue::Type`] or an [`OptionValue::Field`].
    Type,
    /// An [`OptionValue::SortKeys`].
    SortKeys,
}

/// What an option is set to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum OptionValue {
    /// The default of an option that may be left without a value.
    Unset,
    Bool(bool),
    Int(i64),
    Text(Cow<'static, str>),
    Bytes(Arc<[u8]>),
    Scalar(Scalar),
    Array(OptionArray),
    List(Vec<OptionValue>),
    Type(DataType),
    /// A type that says more than a [`DataType`] can: an extension type, or an ordered dictionary.
    Field(FieldRef),
    SortKeys(Vec<SortField>),
}

/// An array as an option's value. It equals only its clones, but hashes all its bytes, as a memo's key must.
#[derive(Clone, Debug)]
pub struct OptionArray(pub ArrayRef);

impl From<ArrayRef> for OptionArray {
    fn from(array: ArrayRef) -> Self {
        Self(array)
    }
}

impl PartialEq for OptionArray {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for OptionArray {}

impl Hash for OptionArray {
    fn hash<H: Hasher>(&self, state: &mut H) {
        fn absorb(data: &ArrayData, state: &mut impl Hasher) {
            let nulls = data.nulls().map(|nulls| (nulls.offset(), nulls.validity()));
            (data.data_type(), data.offset(), data.len(), nulls, data.buffers().len()).hash(state);
            data.buffers().iter().for_each(|buffer| buffer.as_slice().hash(state));
            data.child_data().iter().for_each(|child| absorb(child, state));
        }
        absorb(&self.0.to_data(), state);
    }
}

/// A column to sort by.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SortField {
    /// The column's name. Sorting an array ignores it.
    pub name: String,
    /// Whether the greatest value comes first.
    pub descending: bool,
    /// Whether nulls come before the values.
    pub nulls_first: bool,
}

/// The options that a call sets, by name. They are checked against the function when the call is prepared.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options(Vec<(Cow<'static, str>, OptionValue)>);

impl Options {
    /// These options with one more, or with one changed.
    pub fn with(mut self, name: impl Into<Cow<'static, str>>, value: impl Into<OptionValue>) -> Self {
        let name = name.into();
        self.0.retain(|(known, _)| *known != name);
        self.0.push((name, value.into()));
        self
    }

    /// What an option is set to, if it is.
    pub fn get(&self, name: &str) -> Option<&OptionValue> {
        self.iter().find(|(known, _)| *known == name).map(|(_, value)| value)
    }

    /// The options that are set.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &OptionValue)> {
        self.0.iter().map(|(name, value)| (name.as_ref(), value))
    }
}

/// A call's options once checked, with the defaults. Asking for one that the class does not declare is a bug.
#[derive(Clone, Copy)]
pub(crate) struct Settings<'a> {
    fields: &'static [OptionField],
    given: &'a Options,
}

impl<'a> Settings<'a> {
    pub fn new(function: &Function, given: &'a Options) -> Result<Self> {
        let (fields, function) = (function.options.map_or(&[][..], |class| class.fields), function.name);
        for (name, value) in given.iter() {
            let unknown = || Error::Type(format!("Function '{function}' has no option '{name}'"));
            fields.iter().find(|field| field.name == name).ok_or_else(unknown)?.admit(function, value)?;
        }
        match fields.iter().find(|field| field.default.is_none() && given.get(field.name).is_none()) {
            Some(field) => Err(Error::Invalid(format!(
                "Function '{function}' cannot be called without options: it needs '{}'",
                field.name
            ))),
            None => Ok(Self { fields, given }),
        }
    }

    /// Whether the call sets an option itself.
    pub fn is_set(self, name: &str) -> bool {
        self.given.get(name).is_some()
    }

    /// An option of any kind.
    pub fn value(self, name: &str) -> &'a OptionValue {
        let default = || self.fields.iter().find(|field| field.name == name)?.default.as_ref();
        self.given.get(name).or_else(default).unwrap_or_else(|| unreachable!("there is no option '{name}'"))
    }

    /// An [optional](OptionField::optional) option, as in `settings.optional("stop", Settings::integer)`.
    pub fn optional<T>(self, name: &str, read: impl FnOnce(Self, &str) -> T) -> Option<T> {
        (*self.value(name) != OptionValue::Unset).then(|| read(self, name))
    }

    /// An option of the kind [`OptionKind::Scalar`] that must be a number.
    pub fn number(self, name: &str) -> Result<f64> {
        self.value(name).number(name)
    }

    /// An option made by [`OptionField::floats`].
    pub fn numbers(self, name: &str) -> Result<Vec<f64>> {
        match self.value(name) {
            OptionValue::List(items) => items.iter().map(|item| item.number(name)).collect(),
            only => Ok(vec![only.number(name)?]),
        }
    }

    /// An option of the kind [`OptionKind::Type`].
    pub fn data_type(self, name: &str) -> &'a DataType {
        match self.value(name) {
            OptionValue::Type(data_type) => data_type,
            OptionValue::Field(field) => field.data_type(),
            other => unreachable!("option '{name}' is {other:?}"),
        }
    }

    /// An option of the kind [`OptionKind::Bytes`] or [`OptionKind::Text`].
    pub fn bytes(self, name: &str) -> &'a [u8] {
        match self.value(name) {
            OptionValue::Bytes(bytes) => bytes,
            _ => self.text(name).as_bytes(),
        }
    }
}

impl OptionField {
    pub(crate) const fn flag(name: &'static str, default: bool, doc: &'static str) -> Self {
        Self { name, kind: OptionKind::Bool, default: Some(OptionValue::Bool(default)), doc }
    }

    pub(crate) const fn integer(name: &'static str, default: i64, doc: &'static str) -> Self {
        Self { name, kind: OptionKind::Int, default: Some(OptionValue::Int(default)), doc }
    }

    /// An option of any kind whose default is text.
    pub(crate) const fn text(name: &'static str, kind: OptionKind, default: &'static str, doc: &'static str) -> Self {
        Self { name, kind, default: Some(OptionValue::Text(Cow::Borrowed(default))), doc }
    }

    /// The first choice is the default.
    pub(crate) const fn choice(name: &'static str, choices: &'static [&'static str], doc: &'static str) -> Self {
        Self::text(name, OptionKind::Choice(choices), choices[0], doc)
    }

    /// A scalar whose default is a double.
    pub(crate) const fn float(name: &'static str, default: f64, doc: &'static str) -> Self {
        Self { name, kind: OptionKind::Scalar, default: Some(OptionValue::Scalar(Scalar::double(default))), doc }
    }

    /// A list of numbers, which is one double by default.
    pub(crate) const fn floats(name: &'static str, default: f64, doc: &'static str) -> Self {
        let kind = OptionKind::List(&OptionKind::Scalar);
        Self { name, kind, default: Some(OptionValue::Scalar(Scalar::double(default))), doc }
    }

    /// A list that is empty by default.
    pub(crate) const fn list(name: &'static str, item: &'static OptionKind, doc: &'static str) -> Self {
        Self { name, kind: OptionKind::List(item), default: Some(OptionValue::List(Vec::new())), doc }
    }

    /// An option that every call must set.
    pub(crate) const fn required(name: &'static str, kind: OptionKind, doc: &'static str) -> Self {
        Self { name, kind, default: None, doc }
    }

    /// An option whose default is `None` in Python.
    pub(crate) const fn optional(name: &'static str, kind: OptionKind, doc: &'static str) -> Self {
        Self { name, kind, default: Some(OptionValue::Unset), doc }
    }

    /// What pyarrow's messages call it.
    fn noun(&self) -> &'static str {
        match self.name {
            "order" => "sort order",
            "mode" => "count mode",
            "form" => "Unicode normalization form",
            "side" => "search sorted side",
            "interpolation" => "quantile interpolation",
            name => name,
        }
    }

    fn admit(&self, function: &str, value: &OptionValue) -> Result<()> {
        let name = self.name;
        match (self.kind, value) {
            (OptionKind::Choice(choices), OptionValue::Text(text)) if !choices.contains(&text.as_ref()) => {
                let (choices, noun) = (choices.join(", "), self.noun());
                Err(Error::Invalid(format!("\"{text}\" is not a valid {noun} for '{function}'; choose from {choices}")))
            }
            _ if self.kind.holds(value) || self.default.as_ref() == Some(value) => Ok(()),
            (kind, _) => Err(Error::Type(format!("option '{name}' of '{function}' takes {kind:?}, not {value:?}"))),
        }
    }
}

impl OptionValue {
    fn number(&self, name: &str) -> Result<f64> {
        let Self::Scalar(scalar) = self else { unreachable!("option '{name}' is {self:?}") };
        match scalar.value() {
            Some(&Value::Float64(number)) => Ok(number),
            Some(&Value::Float32(number)) => Ok(number.into()),
            Some(&Value::Integer(number)) if scalar.data_type().is_integer() => Ok(number as f64),
            _ => Err(Error::Type(format!("option '{name}' takes numbers, not {}", TypeName(scalar.data_type())))),
        }
    }
}

impl OptionKind {
    fn holds(self, value: &OptionValue) -> bool {
        use OptionValue as V;
        match (self, value) {
            (Self::List(kind), V::List(items)) => items.iter().all(|item| kind.holds(item)),
            (Self::Metadata, V::List(items)) => items.len() % 2 == 0 && Self::List(&Self::Text).holds(value),
            (Self::Bool, V::Bool(_))
            | (Self::Int | Self::IntOrText, V::Int(_))
            | (Self::Text | Self::Bytes | Self::IntOrText | Self::Choice(_), V::Text(_))
            | (Self::Bytes, V::Bytes(_))
            | (Self::Scalar, V::Scalar(_))
            | (Self::Array, V::Array(_))
            | (Self::Type, V::Type(_) | V::Field(_))
            | (Self::SortKeys, V::SortKeys(_)) => true,
            _ => false,
        }
    }
}

/// Defines, for each variant, the conversion into it and the way to read it from [`Settings`].
macro_rules! variants {
    ($($variant:ident: from $given:ty, $getter:ident($value:ident) -> $read:ty = $body:expr;)*) => {$(
        impl From<$given> for OptionValue {
            fn from(value: $given) -> Self {
                Self::$variant(value.into())
            }
        }

        impl<'a> Settings<'a> {
            pub fn $getter(self, name: &str) -> $read {
                match self.value(name) {
                    OptionValue::$variant($value) => $body,
                    other => unreachable!("option '{name}' is {other:?}"),
                }
            }
        }
    )*};
}

variants! {
    Bool: from bool, flag(value) -> bool = *value;
    Int: from i64, integer(value) -> i64 = *value;
    Text: from &'static str, text(value) -> &'a str = value;
    Scalar: from Scalar, scalar(value) -> &'a Scalar = value;
    Array: from ArrayRef, array(value) -> &'a ArrayRef = &value.0;
    List: from Vec<OptionValue>, list(value) -> &'a [OptionValue] = value;
    SortKeys: from Vec<SortField>, sort_keys(value) -> &'a [SortField] = value;
}

impl From<DataType> for OptionValue {
    fn from(data_type: DataType) -> Self {
        Self::Type(data_type)
    }
}

impl From<&[u8]> for OptionValue {
    fn from(bytes: &[u8]) -> Self {
        Self::Bytes(bytes.into())
    }
}

impl From<String> for OptionValue {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}
