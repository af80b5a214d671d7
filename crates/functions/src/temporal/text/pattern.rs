//! A `strptime` format as a list of steps, with the C library's meaning.

use super::template::{Civil, Expected, REACH};

/// Where a step puts its value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    Civil(Civil),
    /// Both the century and the year in it.
    FullYear,
    /// The hour on a clock of twelve.
    Hour12,
    DayOfYear,
    Week(WeekKind),
    /// From Sunday, as 0 or 7.
    Weekday,
    /// The year that an ISO week belongs to.
    WeekYear,
    Ignored,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WeekKind {
    FromSunday,
    FromMonday,
    Iso,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Names {
    Months,
    Weekdays,
    Meridiems,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Step {
    Byte(u8),
    /// Any amount of white space. The byte is what the format had.
    Space(u8),
    /// White space, and then as many digits as could stay within the bounds.
    Number(Field, u16, u16),
    /// One of some names in any case, in full or cut to three letters.
    Name(Field, Names),
    Offset,
    /// A zone's name, which says nothing.
    Word,
    SecondsSinceEpoch,
    /// A directive that nothing matches.
    Unknown,
}

pub(super) struct Pattern(pub Vec<Step>);

/// The text that has every number of a pattern at its full width, and the month's name cut short.
pub(super) struct Template {
    pub expected: Vec<Expected>,
    /// Where the digits of each civil field are.
    pub places: [u8; 7],
    /// Where the month's name is.
    pub month_name: Option<u8>,
}

impl Field {
    /// The bytes that it takes in the two words of a result, the first of which is a civil word.
    pub fn bytes(self) -> std::ops::Range<u8> {
        match self {
            Self::Civil(field) => field as u8..field as u8 + 1,
            Self::FullYear | Self::WeekYear => 0..2,
            Self::Hour12 => Self::Civil(Civil::Hour).bytes(),
            Self::DayOfYear => 8..10,
            Self::Week(_) => 10..11,
            Self::Weekday => 11..12,
            Self::Ignored => 16..16,
        }
    }

    fn overlaps(self, other: Self) -> bool {
        self.bytes().any(|byte| other.bytes().contains(&byte))
    }
}

impl Pattern {
    pub fn new(format: &str) -> Self {
        let mut pattern = Self(Vec::new());
        pattern.add(format);
        let (month, day) = (Field::Civil(Civil::Month), Field::Civil(Civil::Day));
        // The date comes from a month and a day, or else a day of the year, or else a week and a weekday.
        let by_month = pattern.has(month) && pattern.has(day);
        let by_week = !by_month && !pattern.has(Field::DayOfYear) && pattern.has(Field::Weekday);
        let by_iso_week = by_week && pattern.has(Field::Week(WeekKind::Iso)) && pattern.has(Field::WeekYear);
        pattern.ignore(|field| match field {
            Field::DayOfYear => by_month,
            Field::Week(WeekKind::Iso) | Field::WeekYear => !by_iso_week,
            Field::Week(_) => !by_week,
            _ => false,
        });
        if pattern.has(Field::DayOfYear) || pattern.week().is_some() {
            pattern.ignore(|field| field == month || field == day);
        }
        // Of two steps that set one field, the later wins.
        let mut later = Vec::new();
        pattern.ignore(|field| {
            let overwritten = later.iter().any(|&other| field.overlaps(other));
            later.extend((!overwritten).then_some(field));
            overwritten
        });
        pattern
    }

    fn add(&mut self, format: &str) {
        let mut bytes = format.bytes();
        while let Some(byte) = bytes.next() {
            match byte {
                // Flags, widths and modifiers only matter for writing.
                b'%' => self.directive(
                    bytes.find(|byte| !matches!(byte, b'_' | b'-' | b'^' | b'#' | b'0'..=b'9' | b'E' | b'O')),
                ),
                b' ' | b'\t'..=b'\r' => self.0.push(Step::Space(byte)),
                _ => self.0.push(Step::Byte(byte)),
            }
        }
    }

    fn directive(&mut self, letter: Option<u8>) {
        use Step::{Name, Number};
        let civil = |field, least, greatest| Number(Field::Civil(field), least, greatest);
        let step = match letter.unwrap_or_default() {
            b'c' => return self.add("%a %b %e %T %Y"),
            b'D' | b'x' => return self.add("%m/%d/%y"),
            b'F' => return self.add("%Y-%m-%d"),
            b'r' => return self.add("%I:%M:%S %p"),
            b'R' => return self.add("%H:%M"),
            b'T' | b'X' => return self.add("%H:%M:%S"),
            b'Y' => Number(Field::FullYear, 0, 9999),
            b'G' => Number(Field::WeekYear, 0, 9999),
            b'g' => Number(Field::Ignored, 0, 99),
            b'C' => civil(Civil::Century, 0, 99),
            b'y' => civil(Civil::Year, 0, 99),
            b'm' => civil(Civil::Month, 1, 12),
            b'd' | b'e' => civil(Civil::Day, 1, 31),
            b'H' | b'k' => civil(Civil::Hour, 0, 23),
            b'I' | b'l' => Number(Field::Hour12, 1, 12),
            b'M' => civil(Civil::Minute, 0, 59),
            b'S' => civil(Civil::Second, 0, 61),
            b'j' => Number(Field::DayOfYear, 1, 366),
            b'U' => Number(Field::Week(WeekKind::FromSunday), 0, 53),
            b'W' => Number(Field::Week(WeekKind::FromMonday), 0, 53),
            b'V' => Number(Field::Week(WeekKind::Iso), 0, 53),
            b'u' => Number(Field::Weekday, 1, 7),
            b'w' => Number(Field::Weekday, 0, 6),
            b'a' | b'A' => Name(Field::Weekday, Names::Weekdays),
            b'b' | b'B' | b'h' => Name(Field::Civil(Civil::Month), Names::Months),
            b'p' => Name(Field::Civil(Civil::Afternoon), Names::Meridiems),
            b'z' => Step::Offset,
            b'Z' => Step::Word,
            b's' => Step::SecondsSinceEpoch,
            b'n' => Step::Space(b'\n'),
            b't' => Step::Space(b'\t'),
            b'%' => Step::Byte(b'%'),
            _ => Step::Unknown,
        };
        self.0.push(step);
    }

    /// Drops the values of the fields that `unwanted` picks, which it is shown from last to first.
    fn ignore(&mut self, mut unwanted: impl FnMut(Field) -> bool) {
        for step in self.0.iter_mut().rev() {
            if let Step::Number(field, ..) | Step::Name(field, _) = step
                && unwanted(*field)
            {
                *field = Field::Ignored;
            }
        }
    }

    fn fields(&self) -> impl Iterator<Item = Field> {
        self.0.iter().filter_map(|step| match *step {
            Step::Number(field, ..) | Step::Name(field, _) => Some(field),
            _ => None,
        })
    }

    pub fn has(&self, field: Field) -> bool {
        self.fields().any(|known| known == field)
    }

    /// Whether any step sets a byte of the civil word.
    pub fn sets(&self, civil: Civil) -> bool {
        self.fields().any(|field| field.overlaps(Field::Civil(civil)))
    }

    /// The kind of week that the date comes from, if it does.
    pub fn week(&self) -> Option<WeekKind> {
        self.fields().find_map(|field| if let Field::Week(kind) = field { Some(kind) } else { None })
    }

    /// `None` if the format is too long for one, or has fields whose bounds the calendar would not check.
    pub fn template(&self) -> Option<Template> {
        let (mut expected, mut places, mut month_name) = (Vec::new(), [REACH; 7], None);
        for (index, step) in self.0.iter().enumerate() {
            // A letter after a short name might be part of the full one.
            let letter_follows = matches!(self.0.get(index + 1), Some(Step::Byte(byte)) if byte.is_ascii_alphabetic());
            match *step {
                Step::Byte(byte) | Step::Space(byte) => expected.push(Expected::Byte(byte)),
                Step::Number(field @ (Field::Civil(_) | Field::FullYear), ..) => {
                    for byte in field.bytes() {
                        places[usize::from(byte)] = expected.len() as u8;
                        expected.extend([Expected::Digit; 2]);
                    }
                }
                Step::Name(Field::Civil(Civil::Month), _) if !letter_follows => {
                    month_name = Some(expected.len() as u8);
                    expected.extend([Expected::Ascii; 3]);
                }
                _ => return None,
            }
        }
        (expected.len() <= REACH.into()).then_some(Template { expected, places, month_name })
    }
}
