//! Functions that look for a pattern in strings.

use arrow_schema::DataType;
use twinarrow_device::{Error, Result};
use twinarrow_kernels::Vector;

use crate::call::{Call, boolean};
use crate::options::Settings;
use crate::search::extract::{self, span_field, text_field};
use crate::search::replace::{self, Replacement};
use crate::search::split::{self, Separators};
use crate::search::{Encoding, Pattern, matching};
use crate::strings::{Strings, has_bytes};
use crate::types::is_text;
use crate::{Function, OptionField, OptionKind, OptionsClass};

const STRINGS: &[&str] = &["strings"];

const PATTERN: OptionField = OptionField::required("pattern", OptionKind::Bytes, "What to look for.");
const MAX_SPLITS: OptionField = OptionField::optional("max_splits", OptionKind::Int, "The most cuts in one string.");
const REVERSE: OptionField = OptionField::flag("reverse", false, "Whether to start cutting from the end.");

static MATCH: OptionsClass = OptionsClass {
    name: "MatchSubstringOptions",
    positional: 1,
    fields: &[PATTERN, OptionField::flag("ignore_case", false, "Whether a letter matches its other cases.")],
};

static REPLACE: OptionsClass = OptionsClass {
    name: "ReplaceSubstringOptions",
    positional: 2,
    fields: &[
        PATTERN,
        OptionField::required("replacement", OptionKind::Bytes, "What takes the place of a match."),
        OptionField::optional("max_replacements", OptionKind::Int, "The most matches to replace in one string."),
    ],
};

static EXTRACT: OptionsClass = OptionsClass { name: "ExtractRegexOptions", positional: 1, fields: &[PATTERN] };
static EXTRACT_SPAN: OptionsClass = OptionsClass { name: "ExtractRegexSpanOptions", positional: 1, fields: &[PATTERN] };
static SPLIT: OptionsClass = OptionsClass { name: "SplitOptions", positional: 0, fields: &[MAX_SPLITS, REVERSE] };
static SPLIT_PATTERN: OptionsClass =
    OptionsClass { name: "SplitPatternOptions", positional: 1, fields: &[PATTERN, MAX_SPLITS, REVERSE] };

pub(super) static FUNCTIONS: &[Function] = &[
    Function::rows("match_substring", STRINGS, "Tell which strings contain a text.", |call| {
        test(call, Pattern::literal)
    })
    .with_options(&MATCH),
    Function::rows("match_substring_regex", STRINGS, "Tell which strings contain a match of a regex.", |call| {
        test(call, Pattern::regex)
    })
    .with_options(&MATCH),
    Function::rows("starts_with", STRINGS, "Tell which strings start with a text.", |call| test(call, Pattern::prefix))
        .with_options(&MATCH),
    Function::rows("ends_with", STRINGS, "Tell which strings end with a text.", |call| test(call, Pattern::suffix))
        .with_options(&MATCH),
    Function::rows("match_like", STRINGS, "Tell which strings match a pattern of SQL's LIKE.", |call| {
        test(call, Pattern::like)
    })
    .with_options(&MATCH),
    Function::rows("find_substring", STRINGS, "Find the byte at which a text first occurs, or -1.", |call| {
        find(call, Pattern::literal)
    })
    .with_options(&MATCH),
    Function::rows("find_substring_regex", STRINGS, "Find the byte at which a regex first matches, or -1.", |call| {
        find(call, Pattern::regex)
    })
    .with_options(&MATCH),
    Function::rows("count_substring", STRINGS, "Count the occurrences of a text that do not overlap.", |call| {
        count(call, Pattern::literal)
    })
    .with_options(&MATCH),
    Function::rows("count_substring_regex", STRINGS, "Count the matches of a regex that do not overlap.", |call| {
        count(call, Pattern::regex)
    })
    .with_options(&MATCH),
    Function::rows("replace_substring", STRINGS, "Replace the occurrences of a text.", |call| {
        replace(call, Pattern::literal, |text, encoding, _| Replacement::literal(text, encoding))
    })
    .with_options(&REPLACE),
    Function::rows("replace_substring_regex", STRINGS, "Replace the matches of a regex, perhaps by groups.", |call| {
        replace(call, Pattern::regex, Replacement::template)
    })
    .with_options(&REPLACE),
    Function::rows("extract_regex", STRINGS, "Take the text of each named group of a regex.", |call| {
        let (strings, pattern) = to_cut(call, Pattern::regex)?;
        extract::extract(call.builder, &strings, &pattern, text_field)
    })
    .with_options(&EXTRACT),
    Function::rows(
        "extract_regex_span",
        STRINGS,
        "Find the start and length of each named group of a regex.",
        |call| {
            let (strings, pattern) = to_search(call, is_text, Pattern::regex, false)?;
            extract::extract(call.builder, &strings, &pattern, span_field)
        },
    )
    .with_options(&EXTRACT_SPAN),
    Function::rows("split_pattern", STRINGS, "Cut strings at a separator.", split_at_text).with_options(&SPLIT_PATTERN),
    Function::rows("split_pattern_regex", STRINGS, "Cut strings at the matches of a regex.", split_at_regex)
        .with_options(&SPLIT_PATTERN),
    Function::rows("ascii_split_whitespace", STRINGS, "Cut strings at runs of ASCII whitespace.", |call| {
        split_at_spaces(call, false)
    })
    .with_options(&SPLIT),
    Function::rows("utf8_split_whitespace", STRINGS, "Cut strings at runs of Unicode whitespace.", |call| {
        split_at_spaces(call, true)
    })
    .with_options(&SPLIT),
];

/// Reads a pattern's source, given its encoding and whether case is ignored.
type Dialect = fn(&[u8], Encoding, bool) -> Pattern;

fn encoding(strings: &Strings) -> Encoding {
    if strings.data_type.is_string() { Encoding::Utf8 } else { Encoding::Latin1 }
}

fn to_search(
    call: &mut Call,
    accepts: fn(&DataType) -> bool,
    dialect: Dialect,
    ignore_case: bool,
) -> Result<(Strings, Pattern)> {
    let strings = Strings::of(call, accepts)?;
    let pattern = dialect(call.settings.bytes("pattern"), encoding(&strings), ignore_case);
    Ok((strings, pattern))
}

/// [`to_search`] for a result that holds parts of the strings.
fn to_cut(call: &mut Call, dialect: Dialect) -> Result<(Strings, Pattern)> {
    let (strings, pattern) = to_search(call, is_text, dialect, false)?;
    if strings.data_type.is_string() {
        pattern.require_whole_characters()?;
    }
    Ok((strings, pattern))
}

/// An option that sets no limit if it is absent or negative.
fn limit(call: &Call, name: &str) -> u64 {
    call.settings.optional(name, Settings::integer).and_then(|limit| limit.try_into().ok()).unwrap_or(u64::MAX)
}

fn test(call: &mut Call, dialect: Dialect) -> Result<Vector> {
    let (strings, pattern) = to_search(call, is_text, dialect, call.settings.flag("ignore_case"))?;
    matching::matches(call.builder, strings.lanes, &pattern).map(boolean)
}

fn find(call: &mut Call, dialect: Dialect) -> Result<Vector> {
    let (strings, pattern) = to_search(call, has_bytes, dialect, call.settings.flag("ignore_case"))?;
    let [start, _] = matching::first(call.builder, strings.lanes, &pattern)?;
    Ok(matching::offset(call.builder, &strings, start))
}

fn count(call: &mut Call, dialect: Dialect) -> Result<Vector> {
    let (strings, pattern) = to_search(call, has_bytes, dialect, call.settings.flag("ignore_case"))?;
    let count = matching::count(call.builder, strings.lanes, &pattern)?;
    Ok(matching::offset(call.builder, &strings, count))
}

fn replace(
    call: &mut Call,
    dialect: Dialect,
    read_replacement: fn(&[u8], Encoding, &Pattern) -> Result<Replacement>,
) -> Result<Vector> {
    let (strings, pattern) = to_cut(call, dialect)?;
    let replacement = read_replacement(call.settings.bytes("replacement"), encoding(&strings), &pattern)?;
    let limit = limit(call, "max_replacements");
    let (function, arguments) = replace::writer(call.builder, &pattern, &replacement, limit)?;
    Ok(strings.rewrite(call, function, &arguments))
}

fn split_at_text(call: &mut Call) -> Result<Vector> {
    let (strings, pattern) = to_cut(call, Pattern::literal)?;
    let (separator, limit) = (call.settings.bytes("pattern"), limit(call, "max_splits"));
    match separator {
        [] => Err(Error::Invalid("Empty separator".into())),
        _ if call.settings.flag("reverse") => split::split_backward(call.builder, &strings, separator, limit),
        _ => split::split(call.builder, &strings, &pattern, Separators::First(limit)),
    }
}

fn split_at_regex(call: &mut Call) -> Result<Vector> {
    if call.settings.flag("reverse") {
        return Err(Error::NotImplemented("Cannot split in reverse with regex".into()));
    }
    let ((strings, pattern), limit) = (to_cut(call, Pattern::regex)?, limit(call, "max_splits"));
    split::split(call.builder, &strings, &pattern, Separators::First(limit))
}

/// Runs are the same from either end, so going in reverse only chooses among them.
fn split_at_spaces(call: &mut Call, unicode: bool) -> Result<Vector> {
    let (strings, limit) = (Strings::utf8(call)?, limit(call, "max_splits"));
    let from_end = call.settings.flag("reverse") && limit != u64::MAX;
    let separators = if from_end { Separators::Last(limit) } else { Separators::First(limit) };
    split::split_at_spaces(call.builder, &strings, unicode, separators)
}
