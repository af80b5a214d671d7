//! Functions from strings to strings.

use crate::strings::case::{CAPITALIZE, SWAP, TO_LOWER, TO_TITLE, TO_UPPER, change};
use crate::strings::pad::{Side, pad, repeat};
use crate::strings::trim::{self, Ends};
use crate::strings::{join, normalize, slice};
use crate::{Function, OptionField, OptionKind, OptionsClass};

const STRINGS: &[&str] = &["strings"];

const WIDTH: OptionField = OptionField::required("width", OptionKind::Int, "The least length of a result.");
const START: OptionField =
    OptionField::required("start", OptionKind::Int, "The first index. A negative one counts from the end.");

static PAD: OptionsClass = OptionsClass {
    name: "PadOptions",
    positional: 3,
    fields: &[
        WIDTH,
        OptionField::text("padding", OptionKind::Bytes, " ", "The one character to pad with."),
        OptionField::flag("lean_left_on_odd_padding", true, "Whether centring puts an odd pad on the right."),
    ],
};

static ZERO_FILL: OptionsClass = OptionsClass {
    name: "ZeroFillOptions",
    positional: 2,
    fields: &[WIDTH, OptionField::text("padding", OptionKind::Bytes, "0", "The one character to pad with.")],
};

static TRIM: OptionsClass = OptionsClass {
    name: "TrimOptions",
    positional: 1,
    fields: &[OptionField::required("characters", OptionKind::Bytes, "The characters to drop, in any order.")],
};

static SLICE: OptionsClass = OptionsClass {
    name: "SliceOptions",
    positional: 3,
    fields: &[
        START,
        OptionField::optional("stop", OptionKind::Int, "The index to stop before. Without it the slice runs out."),
        OptionField::integer("step", 1, "The distance between indices. A negative one goes backwards."),
    ],
};

static REPLACE_SLICE: OptionsClass = OptionsClass {
    name: "ReplaceSliceOptions",
    positional: 3,
    fields: &[
        START,
        OptionField::required("stop", OptionKind::Int, "The index to stop before."),
        OptionField::required("replacement", OptionKind::Bytes, "What takes the slice's place."),
    ],
};

static JOIN: OptionsClass = OptionsClass {
    name: "JoinOptions",
    positional: 2,
    fields: &[
        OptionField::choice(
            "null_handling",
            &["emit_null", "skip", "replace"],
            "What a null value does. A null separator always gives null.",
        ),
        OptionField::text("null_replacement", OptionKind::Bytes, "", "What replaces a null value."),
    ],
};

static NORMALIZE: OptionsClass = OptionsClass {
    name: "Utf8NormalizeOptions",
    positional: 1,
    fields: &[OptionField::required("form", OptionKind::Choice(&["NFC", "NFKC", "NFD", "NFKD"]), "The normal form.")],
};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::rows("ascii_upper", STRINGS, "Put ASCII letters in upper case.", change::<TO_UPPER, false>),
    Function::rows("ascii_lower", STRINGS, "Put ASCII letters in lower case.", change::<TO_LOWER, false>),
    Function::rows("ascii_swapcase", STRINGS, "Swap the case of ASCII letters.", change::<SWAP, false>),
    Function::rows(
        "ascii_capitalize",
        STRINGS,
        "Raise the first ASCII character, and lower the rest.",
        change::<CAPITALIZE, false>,
    ),
    Function::rows(
        "ascii_title",
        STRINGS,
        "Raise each ASCII word's first letter, and lower the rest.",
        change::<TO_TITLE, false>,
    ),
    Function::rows("ascii_ltrim", STRINGS, "Drop the given bytes from the start.", |call| {
        trim::characters::<false>(call, Ends::Left)
    })
    .with_options(&TRIM),
    Function::rows("ascii_ltrim_whitespace", STRINGS, "Drop ASCII whitespace from the start.", |call| {
        trim::whitespace::<false>(call, Ends::Left)
    }),
    Function::rows("ascii_rtrim", STRINGS, "Drop the given bytes from the end.", |call| {
        trim::characters::<false>(call, Ends::Right)
    })
    .with_options(&TRIM),
    Function::rows("ascii_rtrim_whitespace", STRINGS, "Drop ASCII whitespace from the end.", |call| {
        trim::whitespace::<false>(call, Ends::Right)
    }),
    Function::rows("ascii_trim", STRINGS, "Drop the given bytes from both ends.", |call| {
        trim::characters::<false>(call, Ends::Both)
    })
    .with_options(&TRIM),
    Function::rows("ascii_trim_whitespace", STRINGS, "Drop ASCII whitespace from both ends.", |call| {
        trim::whitespace::<false>(call, Ends::Both)
    }),
    Function::rows("ascii_lpad", STRINGS, "Pad the start to a width in bytes.", |call| pad::<false>(call, Side::Left))
        .with_options(&PAD),
    Function::rows("ascii_rpad", STRINGS, "Pad the end to a width in bytes.", |call| pad::<false>(call, Side::Right))
        .with_options(&PAD),
    Function::rows("ascii_center", STRINGS, "Pad both ends to a width in bytes.", |call| {
        pad::<false>(call, Side::Both)
    })
    .with_options(&PAD),
    Function::rows("utf8_upper", STRINGS, "Put letters in upper case.", change::<TO_UPPER, true>),
    Function::rows("utf8_lower", STRINGS, "Put letters in lower case.", change::<TO_LOWER, true>),
    Function::rows("utf8_swapcase", STRINGS, "Swap the case of letters.", change::<SWAP, true>),
    Function::rows(
        "utf8_capitalize",
        STRINGS,
        "Raise the first character, and lower the rest.",
        change::<CAPITALIZE, true>,
    ),
    Function::rows(
        "utf8_title",
        STRINGS,
        "Raise each word's first letter, and lower the rest.",
        change::<TO_TITLE, true>,
    ),
    Function::rows("utf8_ltrim", STRINGS, "Drop the given code points from the start.", |call| {
        trim::characters::<true>(call, Ends::Left)
    })
    .with_options(&TRIM),
    Function::rows("utf8_ltrim_whitespace", STRINGS, "Drop whitespace from the start.", |call| {
        trim::whitespace::<true>(call, Ends::Left)
    }),
    Function::rows("utf8_rtrim", STRINGS, "Drop the given code points from the end.", |call| {
        trim::characters::<true>(call, Ends::Right)
    })
    .with_options(&TRIM),
    Function::rows("utf8_rtrim_whitespace", STRINGS, "Drop whitespace from the end.", |call| {
        trim::whitespace::<true>(call, Ends::Right)
    }),
    Function::rows("utf8_trim", STRINGS, "Drop the given code points from both ends.", |call| {
        trim::characters::<true>(call, Ends::Both)
    })
    .with_options(&TRIM),
    Function::rows("utf8_trim_whitespace", STRINGS, "Drop whitespace from both ends.", |call| {
        trim::whitespace::<true>(call, Ends::Both)
    }),
    Function::rows("utf8_lpad", STRINGS, "Pad the start to a width in code points.", |call| {
        pad::<true>(call, Side::Left)
    })
    .with_options(&PAD),
    Function::rows("utf8_rpad", STRINGS, "Pad the end to a width in code points.", |call| {
        pad::<true>(call, Side::Right)
    })
    .with_options(&PAD),
    Function::rows("utf8_center", STRINGS, "Pad both ends to a width in code points.", |call| {
        pad::<true>(call, Side::Both)
    })
    .with_options(&PAD),
    Function::rows("utf8_zero_fill", STRINGS, "Pad the start to a width, after any sign.", |call| {
        pad::<true>(call, Side::AfterSign)
    })
    .with_options(&ZERO_FILL),
    Function::rows("ascii_reverse", STRINGS, "Reverse strings, which must be ASCII.", slice::reverse_ascii),
    Function::rows("utf8_reverse", STRINGS, "Reverse the order of code points.", slice::reverse_characters),
    Function::rows("binary_reverse", STRINGS, "Reverse the order of bytes.", slice::reverse_bytes),
    Function::rows("utf8_slice_codeunits", STRINGS, "Slice by code points, as Python does.", slice::slice::<true>)
        .with_options(&SLICE),
    Function::rows("binary_slice", STRINGS, "Slice by bytes, as Python does.", slice::slice::<false>)
        .with_options(&SLICE),
    Function::rows("utf8_replace_slice", STRINGS, "Replace a slice of code points.", slice::replace::<true>)
        .with_options(&REPLACE_SLICE),
    Function::rows("binary_replace_slice", STRINGS, "Replace a slice of bytes.", slice::replace::<false>)
        .with_options(&REPLACE_SLICE),
    Function::rows("binary_repeat", &["strings", "num_repeats"], "Repeat each string.", repeat),
    Function::rows(
        "binary_join_element_wise",
        &["*strings"],
        "Join each row's strings, with the last argument between them.",
        join::element_wise,
    )
    .with_options(&JOIN)
    .seeing_nulls(),
    Function::rows("utf8_normalize", STRINGS, "Put strings in one of Unicode's normal forms.", normalize::normalize)
        .with_options(&NORMALIZE)
        .on_host("it sorts runs of combining marks, which have no bound on their length"),
];
