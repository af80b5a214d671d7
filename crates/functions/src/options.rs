//! Options as data: what a function accepts, and what a call sets.

use std::borrow::Cow;

use arrow_schema::DataType;
use twinarrow_device::{Error, Result};

use crate::Function;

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
    /// An [`OptionValue::Text`] among these.
    Choice(&'static [&'static str]),
    /// An [`OptionValue::Type`].
    Type,
    /// An [`OptionValue::SortKeys`].
    SortKeys,
}

/// What an option is set to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum OptionValue {
    Bool(bool),
    Int(i64),
    Text(Cow<'static, str>),
    Type(DataType),
    SortKeys(Vec<SortField>),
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
            Some(field) => Err(Error::Invalid(format!("Function '{function}' needs the option '{}'", field.name))),
            None => Ok(Self { fields, given }),
        }
    }

    /// Whether the call sets an option itself.
    pub fn is_set(self, name: &str) -> bool {
        self.given.get(name).is_some()
    }

    fn get(self, name: &str) -> Option<&'a OptionValue> {
        self.given.get(name).or_else(|| self.fields.iter().find(|field| field.name == name)?.default.as_ref())
    }
}

impl OptionField {
    pub(crate) const fn flag(name: &'static str, default: bool, doc: &'static str) -> Self {
        Self { name, kind: OptionKind::Bool, default: Some(OptionValue::Bool(default)), doc }
    }

    pub(crate) const fn integer(name: &'static str, default: i64, doc: &'static str) -> Self {
        Self { name, kind: OptionKind::Int, default: Some(OptionValue::Int(default)), doc }
    }

    /// The first choice is the default.
    pub(crate) const fn choice(name: &'static str, choices: &'static [&'static str], doc: &'static str) -> Self {
        Self {
            name,
            kind: OptionKind::Choice(choices),
            default: Some(OptionValue::Text(Cow::Borrowed(choices[0]))),
            doc,
        }
    }

    fn admit(&self, function: &str, value: &OptionValue) -> Result<()> {
        let name = self.name;
        match (self.kind, value) {
            (OptionKind::Choice(choices), OptionValue::Text(text)) if !choices.contains(&text.as_ref()) => {
                let choices = choices.join(", ");
                Err(Error::Invalid(format!("\"{text}\" is not a valid {name} for '{function}'; choose from {choices}")))
            }
            (OptionKind::Bool, OptionValue::Bool(_))
            | (OptionKind::Int, OptionValue::Int(_))
            | (OptionKind::Choice(_), OptionValue::Text(_))
            | (OptionKind::Type, OptionValue::Type(_))
            | (OptionKind::SortKeys, OptionValue::SortKeys(_)) => Ok(()),
            (kind, _) => Err(Error::Type(format!("option '{name}' of '{function}' takes {kind:?}, not {value:?}"))),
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
                match self.get(name) {
                    Some(OptionValue::$variant($value)) => $body,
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
    Type: from DataType, data_type(value) -> &'a DataType = value;
    SortKeys: from Vec<SortField>, sort_keys(value) -> &'a [SortField] = value;
}

impl From<String> for OptionValue {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}
