//! Facts about data types, and their names in messages.

use std::fmt;
use std::ops::RangeInclusive;

use arrow_schema::{DataType, FieldRef, IntervalUnit, TimeUnit};
use twinarrow_column::{Storage, child_types};
use twinarrow_ir::Type;

use crate::number::cast::range;

/// Whether values are strings or binary, in any layout.
pub(crate) fn is_text(data_type: &DataType) -> bool {
    matches!(Storage::of(data_type), Ok(Storage::Offsets(_) | Storage::Views))
}

/// The scalar that stores a number or a time.
pub(crate) fn element(data_type: &DataType) -> Option<Type> {
    match Storage::of(data_type) {
        Ok(Storage::Fixed(element)) if data_type.is_primitive() && !matches!(data_type, DataType::Interval(_)) => {
            Some(element)
        }
        _ => None,
    }
}

/// The integers that an integer, a time or a decimal can store.
pub(crate) fn integer_range(data_type: &DataType) -> Option<RangeInclusive<i128>> {
    if let DataType::Decimal32(precision, _) | DataType::Decimal64(precision, _) | DataType::Decimal128(precision, _) =
        data_type
    {
        let greatest = 10i128.checked_pow((*precision).into())? - 1;
        return Some(-greatest..=greatest);
    }
    element(data_type).filter(|_| !data_type.is_floating()).map(range)
}

/// Displays a type as pyarrow does.
pub struct TypeName<'a>(pub &'a DataType);

impl fmt::Display for TypeName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        use DataType as D;
        let short = |unit: &TimeUnit| match unit {
            TimeUnit::Second => "s",
            TimeUnit::Millisecond => "ms",
            TimeUnit::Microsecond => "us",
            TimeUnit::Nanosecond => "ns",
        };
        let named = |field: &FieldRef| {
            let constraint = if field.is_nullable() { "" } else { " not null" };
            format!("{}: {}{constraint}", field.name(), TypeName(field.data_type()))
        };
        match self.0 {
            D::Boolean => f.write_str("bool"),
            D::Float32 => f.write_str("float"),
            D::Float64 => f.write_str("double"),
            D::Utf8 => f.write_str("string"),
            D::LargeUtf8 => f.write_str("large_string"),
            D::Utf8View => f.write_str("string_view"),
            D::LargeBinary => f.write_str("large_binary"),
            D::BinaryView => f.write_str("binary_view"),
            D::Date32 => f.write_str("date32[day]"),
            D::Date64 => f.write_str("date64[ms]"),
            D::Time32(unit) => write!(f, "time32[{}]", short(unit)),
            D::Time64(unit) => write!(f, "time64[{}]", short(unit)),
            D::Duration(unit) => write!(f, "duration[{}]", short(unit)),
            D::Timestamp(unit, None) => write!(f, "timestamp[{}]", short(unit)),
            D::Timestamp(unit, Some(zone)) => write!(f, "timestamp[{}, tz={zone}]", short(unit)),
            D::Dictionary(codes, values) => write!(f, "dictionary<values={}, indices={}>", Self(values), Self(codes)),
            D::Float16 => f.write_str("halffloat"),
            D::FixedSizeBinary(size) => write!(f, "fixed_size_binary[{size}]"),
            D::Interval(IntervalUnit::YearMonth) => f.write_str("month_interval"),
            D::Interval(IntervalUnit::DayTime) => f.write_str("day_time_interval"),
            D::Interval(IntervalUnit::MonthDayNano) => f.write_str("month_day_nano_interval"),
            D::List(item) => write!(f, "list<{}>", named(item)),
            D::LargeList(item) => write!(f, "large_list<{}>", named(item)),
            D::ListView(item) => write!(f, "list_view<{}>", named(item)),
            D::LargeListView(item) => write!(f, "large_list_view<{}>", named(item)),
            D::FixedSizeList(item, size) => write!(f, "fixed_size_list<{}>[{size}]", named(item)),
            D::Struct(fields) => write!(f, "struct<{}>", fields.iter().map(named).collect::<Vec<_>>().join(", ")),
            D::Map(entries, sorted) if let [key, value] = &child_types(entries.data_type())[..] => {
                write!(f, "map<{}, {}{}>", TypeName(key), TypeName(value), if *sorted { ", keys_sorted" } else { "" })
            }
            D::Union(members, mode) => {
                let members: Vec<_> = members.iter().map(|(tag, field)| format!("{}={tag}", named(field))).collect();
                write!(f, "{}_union<{}>", format!("{mode:?}").to_lowercase(), members.join(", "))
            }
            D::RunEndEncoded(ends, values) => {
                write!(f, "run_end_encoded<run_ends: {}, {}>", Self(ends.data_type()), named(values))
            }
            other => f.write_str(&other.to_string().to_lowercase()),
        }
    }
}
