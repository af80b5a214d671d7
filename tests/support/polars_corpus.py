"""Polars expressions as source text, and tables to try them on.

A letter in braces stands for any expression of a family of types. Each is listed under its result's family.
"""

import math
import random
import re
from datetime import date, datetime, timedelta
from decimal import Decimal

import polars as pl

SIZES = pl.Enum(["small", "medium", "large"])
_WORDS = [
    "",
    "a",
    "ab",
    "Abc",
    " b a ",
    "straße",
    "né à Orléans",
    "12",
    "-7",
    "+3",
    "1.5",
    "٣ x",
    "a long string of words",
]
_FLOATS = [0.0, -0.0, 0.5, -1.5, 2.5, 3.0, -7.25, 100.125, math.nan, math.inf]
_DAYS = [date(1969, 12, 31), date(2000, 2, 29), date(2021, 1, 3), date(2023, 10, 31), date(2024, 3, 10)]
_MOMENTS = [
    datetime(1969, 12, 31, 23, 59, 59, 998000),
    datetime(2021, 1, 31, 12, 30),
    datetime(2024, 2, 29, 7, 5, 1, 250000),
]

# A column's name starts with the letter of its family.
COLUMNS = {
    "i64": (pl.Int64, [0, 1, 2, 3, -1, -7, 12, 1000]),
    "i32": (pl.Int32, [0, 1, 2, 5, -3, 70_000]),
    "i8": (pl.Int8, [0, 1, -1, 3, 127, -128]),
    "iu16": (pl.UInt16, [0, 1, 2, 9, 65_535]),
    "f64": (pl.Float64, _FLOATS),
    "f32": (pl.Float32, _FLOATS),
    "m2": (pl.Decimal(9, 2), [Decimal(text) for text in ("0.00", "0.25", "-0.35", "1.05", "2.50", "1234.56")]),
    "m1": (pl.Decimal(38, 1), [Decimal(text) for text in ("0.1", "-0.5", "3.0", "123456789012345.5")]),
    "b": (pl.Boolean, [True, False]),
    "s": (pl.String, _WORDS),
    "d": (pl.Date, _DAYS),
    "tus": (pl.Datetime("us"), _MOMENTS),
    "tms": (pl.Datetime("ms"), _MOMENTS),
    "z": (pl.Datetime("ns", "America/New_York"), _MOMENTS),
    "u": (pl.Duration("us"), [timedelta(0), timedelta(hours=-25), timedelta(days=3, microseconds=1500)]),
    "c": (pl.Categorical, ["pear", "apple", "fig", "a"]),
    "e": (SIZES, ["small", "medium", "large"]),
    "l": (pl.List(pl.Int64), [[], [1], [3, None, 2]]),
}
FAMILIES = {
    pl.Decimal: "m",
    pl.Boolean: "b",
    pl.String: "s",
    pl.Date: "d",
    pl.Duration: "u",
    pl.Categorical: "c",
    pl.Enum: "e",
    pl.Float32: "f",
    pl.Float64: "f",
}
# The family of results that Polars rounds in its own way. They are compared loosely, and nothing is made from them.
ROUNDED = "r"


def table(rng: random.Random, rows: int, names=COLUMNS, null_share=0.15):
    def column(dtype, values):
        return pl.Series([None if rng.random() < null_share else rng.choice(values) for _ in range(rows)], dtype=dtype)

    return pl.DataFrame({name: column(*COLUMNS[name]) for name in names})


def filled(form, operand):
    """An expression, with `operand(family)` in each of a form's holes."""
    return re.sub(r"{([a-z])}", lambda hole: operand(hole[1]), form)


def _listed(**texts):
    """Expressions are set apart by two spaces, or by lines."""
    return [
        (family, each)
        for family, text in texts.items()
        for each in map(str.strip, text.replace("\n", "  ").split("  "))
        if each
    ]


ROW_WISE = _listed(
    i="""
    {i}+{i}  {i}-{i}  {i}*{i}  {i}//{i}  {i}%{i}  {i}//-3  {i}%4  {i}+1  {i}&{i}  {i}|6  {i}^{i}  ~{i}  {i}.abs()
    {i}.sign()  {i}.pow(2)  {i}.clip(0,5)  {i}.fill_null(0)  {b}+{b}  {b}.cast(pl.Int8)  {i}*{i}+{i}  {i}.round()
    {i}.cast(pl.Int8,strict=False)  {i}.cast(pl.UInt8,wrap_numerical=True)  {i}.cast(pl.Int64)  -{i}.cast(pl.Int64)
    {f}.cast(pl.Int16,strict=False)  {m}.cast(pl.Int32,strict=False)  {s}.cast(pl.Int32,strict=False)
    {s}.str.to_integer(strict=False)  {s}.str.len_bytes()  {s}.str.len_chars()  {s}.str.find(' ')
    {c}.cast(pl.String).str.len_bytes()  {s}.str.count_matches(r'\\w+')  {s}.str.count_matches('a',literal=True)
    {d}.dt.year()  {d}.dt.week()  {d}.dt.weekday()  {d}.dt.ordinal_day()  {d}.dt.iso_year()  {d}.dt.quarter()
    {d}.dt.days_in_month()  {d}.dt.century()  {d}.dt.millennium()  {u}.dt.total_minutes()  {d}.cast(pl.Int32)
    {t}.dt.month()  {t}.dt.hour()  {t}.dt.second()  {t}.dt.microsecond()  {t}.dt.nanosecond()  {t}.dt.epoch('s')
    {z}.dt.hour()  {z}.dt.day()  {z}.dt.millisecond()  {t}.dt.time().dt.minute()  {u}.dt.total_hours()
    {u}.dt.total_nanoseconds()  {e}.to_physical()  {l}.list.len()  {l}.list.get(1,null_on_oob=True)  {l}.list.last()
    pl.struct(x={i},y={s}).struct.field('x')  pl.when({b}).then({i}).otherwise({i})
    pl.when({b}).then(1).when({b}).then({i})  pl.coalesce({i},{i},7)  pl.sum_horizontal({i},{i})
    pl.min_horizontal({i},{i})  pl.max_horizontal({i},3)  {i}.replace({1:2,0:None})
    {s}.replace_strict({'a':1,'ab':2},default=-1)
    """,
    f="""
    {f}+{f}  {f}-{i}  {f}*{f}  {f}*{f}+{f}  {f}-{f}*{f}  {f}/{f}  {f}/4  {i}/{i}  {f}//{f}  {f}%{f}  {f}//2  -{f}
    {f}.abs()  {f}.sign()  {f}.floor()  {f}.ceil()  {f}.round()  {f}.round(1)  {f}.truncate(1)  {f}//0.25
    {f}.round(2,'half_away_from_zero')  {f}.sqrt()  {f}**2  {f}.clip(-1,{f})  {f}.fill_nan(1)  {f}.fill_null({f})
    {f}.cast(pl.Float32)  {i}.cast(pl.Float64)  {b}*1.5  {s}.cast(pl.Float64,strict=False)
    pl.when({b}).then({f}).otherwise({i})  pl.max_horizontal({f},{f})  {u}/{u}
    {l}.cast(pl.List(pl.Float32)).list.first()
    """,
    m="""
    {m}+{m}  {m}-1  {m}*{m}  {m}*{i}  {m}/3  {m}/Decimal('0.7')  {m}%Decimal('0.4')  {m}//Decimal('0.4')  -{m}
    {m}.abs()  {m}.round(1)  {m}.floor()  {m}.sign()  {m}.cast(pl.Decimal(38,0))  {m}.cast(pl.Decimal(5,3),strict=False)
    {i}.cast(pl.Decimal(6,2),strict=False)  {f}.cast(pl.Decimal(12,1),strict=False)  {m}.fill_null({m})
    pl.when({b}).then({m}).otherwise(0)  pl.max_horizontal({m},{m})
    """,
    b="""
    {i}<{i}  {i}=={i}  {i}>=2  {f}<{f}  {f}<={f}  {f}=={f}  {f}!={f}  {f}>1  {f}>=math.nan  {f}<0.5  {f}>{i}  {m}>{m}
    {m}<=1  {s}<{s}  {s}=='ab'  {d}>{d}  {d}<{t}  {t}=={t}  {t}>datetime(2021,1,1)  {z}<={z}  {u}>timedelta(0)  {b}=={b}
    {b}<{b}  {c}=='fig'  {c}=='plum'  {c}<{c}  {c}=={c}  {c}=={s}  {c}>'b'  {e}>'small'  {e}<={e}  {e}!='large'
    {i}.eq_missing({i})  {f}.ne_missing({f})  {s}.eq_missing(None)  {b}&{b}  {b}|{b}  {b}^{b}  ~{b}
    pl.all_horizontal({b},{b},{b})  pl.any_horizontal({b},{b})  {i}.is_null()  {l}.is_not_null()  {f}.is_nan()
    {f}.is_not_nan()  {f}.is_finite()  {f}.is_infinite()  {i}.is_between(0,{i})  {f}.is_between(0,3,'none')
    {d}.is_between(date(2000,1,1),{d})  {i}.is_in([1,2,None])  {i}.is_in([3,None],nulls_equal=True)
    {f}.is_in([0.0,math.nan])  {s}.is_in(['a','12'])  {c}.is_in(['fig','x'])  {e}.is_in(['small'])
    {d}.is_in([date(2000,2,29)])  {l}.list.contains(2)  {f}.is_close({f},abs_tol=1)  {s}.str.contains('b')
    {s}.str.contains(r'^\\d')  {s}.str.contains(r'(?i)É|c$')  {s}.str.contains('.',literal=True)
    {s}.str.contains(r'\\s\\w')  {s}.str.starts_with('a')  {s}.str.ends_with('')  {s}.str.contains_any(['b','.'])
    {d}.dt.is_leap_year()  {i}.cast(pl.Boolean)  {f}.cast(pl.Boolean)
    """,
    s="""
    {s}+{s}  {s}+'!'  pl.concat_str({s},{i},separator='-',ignore_nulls=True)  pl.format('é{}:{}',{i},{b})
    {s}.str.to_uppercase()  {s}.str.normalize('NFD')  {d}.cast(pl.String).str.reverse()  {s}.str.strip_chars_start()
    {b}.cast(pl.String).str.to_titlecase()  {s}.str.to_lowercase()  {s}.str.slice(1,2)  {s}.str.slice(-3,2)
    {s}.str.slice(-2)  {s}.str.head(-1)  {s}.str.tail(2)  {s}.str.strip_chars()  {s}.str.strip_chars_end('ab')
    {s}.str.strip_prefix('a')  {s}.str.strip_suffix('b')  {s}.str.pad_start(4,'é')  {s}.str.pad_end(3)  {s}.str.zfill(4)
    {s}.str.replace('a','$',literal=True)  {s}.str.replace_all(r'\\s+','_')  {s}.str.replace(r'([a-z])(.)','${2}$1$$')
    {s}.str.extract(r'([a-z]+) (.)',2)  {s}.str.extract(r'a(b)?')  {s}.str.extract(r'\\d+',0)
    {s}.str.split(' ').list.first()  {s}.str.split('a').list.join('|')  {s}.fill_null('?')  {s}.replace('a','z')
    {i}.cast(pl.String)  {f}.cast(pl.String)  {m}.cast(pl.String)  {d}.cast(pl.String)  {t}.cast(pl.String)
    {c}.cast(pl.String)  {e}.cast(pl.String)  {d}.dt.strftime('%d/%m/%y %a %b %j')  {t}.dt.strftime('%FT%H:%M:%S')
    {z}.dt.strftime('%B %e, %I %p')  pl.when({b}).then({s}).otherwise(pl.lit('no'))  pl.min_horizontal({s},{s})
    """,
    d="""
    {t}.dt.date()  {z}.dt.date()  {t}.cast(pl.Date)  {z}.cast(pl.Date)  {d}+{u}  {d}-timedelta(days=2)
    {d}.dt.offset_by('-1y1mo')  {d}.dt.offset_by('2w')  {d}.dt.truncate('1mo')  {d}.dt.truncate('1w')
    {d}.dt.month_end()  {d}.fill_null(date(2020,1,1))  pl.date({d}.dt.year(),{t}.dt.month(),28)
    {d}.cast(pl.String).str.to_date()  {d}.dt.strftime('%d.%m.%Y').str.to_date('%d.%m.%Y')
    """,
    t="""
    {t}+{u}  {t}-timedelta(seconds=1)  {d}.cast(pl.Datetime('ms'))  {t}.dt.cast_time_unit('ms')  {t}.dt.truncate('15m')
    {t}.dt.truncate('1q')  {t}.dt.truncate('3d')  {t}.dt.round('1h')  {t}.dt.offset_by('1mo2d3h')  {t}.dt.month_start()
    {z}.dt.replace_time_zone(None)  pl.datetime(2020,2,{d}.dt.month(),{t}.dt.hour())  pl.max_horizontal({t},{t})
    {t}.dt.strftime('%F %T').str.to_datetime('%F %T')
    """,
    z="""
    {z}+{u}  {z}.dt.truncate('1d')  {z}.dt.offset_by('1mo')
    {t}.dt.replace_time_zone('Asia/Tokyo').dt.convert_time_zone('America/New_York')
    """,
    u="""
    {t}-{t}  {d}-{d}  {z}-{z}  {u}+{u}  -{u}  {u}.abs()  {u}*3  {u}/{i}  {u}.cast(pl.Duration('ms'))
    pl.duration(days={i}.clip(0,99),seconds=5)
    """,
    c="{s}.cast(pl.Categorical)  {c}.fill_null('fig')  pl.when({b}).then({c}).otherwise({c})",
    e="{e}.fill_null(pl.lit('small',SIZES))  {s}.cast(SIZES,strict=False)  pl.max_horizontal({e},{e})",
    l="{l}.list.head(2)  pl.when({b}).then({l})",
    r="""
    {f}.exp()  {f}.log()  {i}.log10()  {f}.log1p()  {f}.sin()  {f}.arctan()  {f}.tanh()  {f}.arccos()  {f}.arcsinh()
    {f}.cosh()  {f}.radians()  {f}.cot()  {f}.cbrt()  {f}.degrees()  {f}/10  {f}.pow({f})  pl.arctan2({f},{f})
    {m}.cast(pl.Float64)  {m}*0.1  pl.mean_horizontal({i},{f})  {u}.dt.total_days(fractional=True)
    {f}.cut([0,2.5]).cast(pl.String)
    """,
)

# These have one value whatever the order of the rows.
AGGREGATES = _listed(
    i="""
    pl.len()  {i}.sum()  {b}.sum()  {i}.min()  {i}.max()  {s}.count()  {f}.null_count()  {f}.n_unique()  {c}.n_unique()
    {i}.filter({b}).sum()  {i}.filter({b}).len()  {s}.filter({b}).n_unique()  {i}.drop_nulls().n_unique()
    {i}.max()-{i}.min()  {i}.unique().sum()  {i}.top_k(2).sum()  {i}.sort().first()  ({i}>{i}.min()).sum()
    {i}.sign().product()
    """,
    f="""
    {f}.min()  {f}.max()  {f}.nan_max()  {f}.drop_nans().max()  {f}.top_k_by({f}.is_null(),99).count()/1  {i}.median()
    {i}.quantile(0.3)  {f}.quantile(0.5,'higher')  {f}.filter({b}).max()
    """,
    m="{m}.sum()  {m}.max()  {m}.filter({b}).sum()",
    b="{b}.any()  {b}.all()  {b}.all(ignore_nulls=False)  {b}.max()  {i}.has_nulls()  {i}.filter({b}).is_empty()",
    s="{s}.min()  {s}.max()",
    d="{d}.max()",
    t="{t}.min()",
    u="{u}.sum()  {u}.max()",
    c="{c}.min()",
    e="{e}.max()",
    r="""
    {f}.sum()  {f}.mean()  {i}.mean()  {m}.mean()  {b}.mean()  {i}.std()  {f}.var(0)  {f}.median()  {m}.median()
    {i}.quantile(0.4,'linear')  pl.cov({i},{i})  pl.corr({i}.clip(0,9),{i}.clip(0,9))  {i}.clip(0,9).skew()
    {i}.clip(0,9).kurtosis()  ({i}-{i}.mean()).abs().max()  {u}.mean().dt.total_seconds(fractional=True)
    {d}.median().dt.epoch('s')/1
    """,
)

ORDERED_AGGREGATES = _listed(
    i="""
    {i}.first()  {i}.last(ignore_nulls=True)  {i}.rank('ordinal').arg_max()  {f}.rank('ordinal').arg_min()
    {i}.filter({b}).last()  {i}.head(2).sum()  {i}.head(1).item(allow_empty=True)  {i}.min_by(pl.int_range(pl.len()))
    {i}.slice(1,3).first()  {i}.filter({i}>{i}.mean()).last()  {i}.tail(2).min()
    {i}.sort_by({s},{f},descending=[True,False],maintain_order=True).first()  {i}.cum_sum().max()
    {i}.max_by(pl.int_range(pl.len()))
    """,
    s="{s}.last()  {s}.str.join('/')  {s}.drop_nulls().first()",
    c="{c}.first()",
)

# Only `group_by` makes lists of these.
LISTS = _listed(
    x="""
    {i}  {c}  {s}.filter({b})  {f}.head(2)  {i}.sort(descending=True).head(2)  {i}.unique(maintain_order=True)
    {m}.drop_nulls()
    """,
)

WINDOWS = _listed(
    i="""
    {i}.cum_sum()  {b}.cum_sum(reverse=True)  {i}.cum_max()  {s}.cum_count()  {i}.shift()  {i}.shift(-2,fill_value=5)
    {i}.diff()  {i}.rank('dense')  {f}.rank('ordinal',descending=True)  {c}.rank('min')  {i}.forward_fill()
    {i}.backward_fill(1)  {i}.fill_null(strategy='max')  {i}.rolling_sum(3,min_samples=1)
    {i}.rolling_max(2,center=True)  pl.int_range(pl.len())  {i}.rolling_sum_by({d}.fill_null(date(2000,1,1)),'2y')
    {i}.rolling_max_by({i}.fill_null(0).cast(pl.Int64),'3i',closed='left')  {s}.rle_id()  pl.repeat(2,pl.len())
    {i}.sign().cum_prod()
    """,
    f="{f}.cum_min()  {f}.rolling_min(3,min_samples=2)  {s}.rank()  {f}.diff(2)",
    m="{m}.cum_sum()  {m}.shift(1)",
    b="{i}.is_first_distinct()  {f}.is_last_distinct()  {s}.is_unique()  {c}.is_duplicated()",
    s="{s}.shift(1,fill_value='x')  {s}.forward_fill()",
    u="{t}.diff()  {d}.diff()",
    c="{c}.shift()",
    r="""
    {f}.cum_sum()  {i}.rolling_mean(3)  {i}.clip(0,99).rolling_std(3,min_samples=2)  {i}.pct_change()
    {f}.rolling_median(4,min_samples=1)  {i}.rolling_quantile(0.3,window_size=7,min_samples=2,center=True)
    {i}.interpolate()
    """,
)

NAMES = {
    "pl": pl,
    "math": math,
    "date": date,
    "datetime": datetime,
    "timedelta": timedelta,
    "Decimal": Decimal,
    "SIZES": SIZES,
}
