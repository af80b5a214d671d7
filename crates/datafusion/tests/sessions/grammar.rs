//! Random queries, each of which has one right answer.

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

/// Each `<name>` stands for one of its forms, and `@` for a table's alias. The forms before an empty one nest no further.
#[rustfmt::skip]
const RULES: &[(&str, &[&str])] = &[
    ("table", &["t", "t", "t", "u", "u", "nothing"]),
    ("side", &["u", "u", "u", "(select * from t where id % 5 = 0)", "nothing"]),
    ("relation", &["=", "<>", "<", "<=", ">", ">=", "is distinct from", "is not distinct from"]),
    ("direction", &["", "desc", "nulls first", "desc nulls last"]),
    ("integer", &[
        "@k", "@n", "@small", "@id", "3", "",
        "(<integer> + <integer>)", "(<integer> - <integer>)", "(<integer> * <integer>)", "(-@n)", "abs(@k)",
        "(@k / nullif(<integer>, 0))", "(<integer> % 3)", "(@k & <integer>)", "length(<string>)", "octet_length(@s)",
        "extract(year from @day)", "extract(week from @day)", "extract(hour from @at)", "extract(doy from @at)",
        "@tame::int", "@price::bigint", "@b::int", "try_cast(@n as smallint)", "coalesce(<integer>, <integer>)",
        "case when <test> then <integer> else <integer> end", "case @k when 1 then <integer> when 2 then 7 end",
    ]),
    ("decimal", &[
        "@price", "@wide", "1.25::decimal(4, 2)", "",
        "(<decimal> + <decimal>)", "(<decimal> - @k)", "(@price * <decimal>)", "(-<decimal>)", "abs(<decimal>)",
        "(<decimal> / nullif(@price, 0))", "(@price / nullif(@wide, 0))", "(<decimal> % 0.7::decimal(2, 1))",
        "<decimal>::decimal(35, 1)", "@tame::decimal(10, 2)", "@n::decimal(21, 1)",
        "case when <test> then <decimal> else @price end",
    ]),
    // A NaN that is computed has no portable place in the order, so only these are compared.
    ("float", &[
        "@wild", "@single", "@tame", "0.0", "1.5", "",
        "(@tame * @k)", "<decimal>::double", "@n::double", "floor(@tame)", "ceil(@tame)",
        "case when <test> then @wild else @tame end",
    ]),
    ("computed", &["@wild + @tame", "@wild * @single", "@tame / @wild", "@wild % 2", "-@single", "abs(@wild)", "@n::real"]),
    ("string", &[
        "@s", "@s", "'ab'", "",
        "substr(<string>, 2)", "substr(<string>, 1, 2)", "(@s || <string>)", "nullif(@s, 'a')",
        "case when <test> then <string> else @s end",
    ]),
    ("test", &[
        "@b", "(@k > 0)", "(@s is null)", "",
        "(<integer> <relation> <integer>)", "(<decimal> <relation> <decimal>)", "(@wild <relation> @wild)",
        "(@wild <relation> 0.0)", "(@wild <relation> @tame)", "(@single <relation> 1.5::real)", "isnan(@wild)",
        "(<string> <relation> <string>)", "(@day <relation> date '2000-02-29')", "(@at <relation> @day)",
        "(<test> and <test>)", "(<test> or <test>)", "(not <test>)", "(<test> is not true)", "(<value> is not null)",
        "(@k in (0, 1, 10, 11))", "(@k not in (0, 1, 10, 11))", "(@n not in (1, 2, 3, null))",
        "(@s in ('a', 'ß', '', 'x', null))", "(@price in (0.05, 1.5, 2, 3))", "(@s like 'a_b')",
        "(@s not like '%b%')", "starts_with(@s, 'a')", "contains(@s, 'ñ')", "(@k between -1 and 2)",
    ]),
    ("value", &["<integer>", "<decimal>", "<float>", "<string>", "<test>", "@day", "@at"]),
    ("key", &["@k", "@n", "@wild", "@single", "@price", "@wide", "@s", "@b", "@day", "@k % 2", "substr(@s, 1, 1)"]),
    ("aggregate", &[
        "count(*)", "count(<value>)", "count(distinct <key>)", "sum(<integer>)", "sum(@small)", "sum(<decimal>)",
        "sum(@tame)", "sum(@wild)", "avg(@k)", "avg(@price)", "avg(@wide)", "avg(@tame)", "min(<integer>)",
        "max(<decimal>)", "min(<string>)", "max(@tame)", "max(@at)", "var(@tame)", "stddev_pop(@k)", "bool_and(<test>)",
        "bool_or(<test>)", "count(*) filter (where <test>)", "sum(@price) filter (where <test>)", "sum(2)",
    ]),
    ("total", &["count(*)", "count(@s)", "sum(@n)", "sum(@price)", "avg(@tame)", "avg(@price)", "min(@tame)", "max(@s)"]),
    ("partition", &["", "partition by <key>", "partition by @k, @b"]),
    ("window", &[
        "row_number() over (<partition> order by <key> <direction>, id)",
        "rank() over (<partition> order by <key> <direction>)",
        "dense_rank() over (<partition> order by <key> <direction>, @b)",
        "lag(<value>) over (<partition> order by id)",
        "lead(@k, 2, -1) over (<partition> order by id)",
        "<total> over (<partition>)",
        "<total> over (<partition> order by <key> <direction>)",
        "<total> over (<partition> order by id rows between unbounded preceding and current row)",
        "<total> over (<partition> order by id rows between 2 preceding and current row)",
    ]),
    ("match", &[
        "x.k = y.k", "x.wild = y.wild", "x.s = y.s and x.b = y.b", "x.price = y.wide", "x.n = y.k",
        "x.s is not distinct from y.s", "x.k = y.k and x.tame < y.tame", "x.k < y.k and x.b", "x.day = y.day and <test>",
    ]),
    ("join", &["join", "left join", "right join", "full join"]),
    ("query", &[
        "select id, <value> as p, <value> as q, <computed> as r from <table> x where <test>",
        "select id, <value> as p from <table> x order by <key> <direction>, <key> <direction>, id",
        // With a limit, DataFusion can drop a -0.0 that comes after a 0.0.
        "select id from <table> x where <test> order by <decimal> <direction>, <string> <direction>, id limit 9 offset 2",
        "select <aggregate> as p, <aggregate> as q from <table> x where <test>",
        // In groups, DataFusion's extremes among NaNs depend on the order of the rows.
        "select min(wild) as p, max(single) as q from <table> x where <test>",
        "select <key> as g, <aggregate> as p, <aggregate> as q from <table> x group by 1",
        "select <key> as g, <key> as h, <aggregate> as p from <table> x where <test> group by all",
        "select distinct <key> as g, <test> as h from <table> x",
        "select id, <window> as p from <table> x",
        "select x.id, y.id as other, <value> as p, y.s from <side> x <join> <side> y on <match>",
        "select count(*) as p, sum(y.price) as q from <table> x <join> (select *, 1 as one from u) y on <match>",
        "select id from <table> x where exists (select 1 from <side> y where <match>)",
        "select id from <table> x where not exists (select 1 from <side> y where <match>)",
        "select id from <table> x where k not in (select k from <side> x where <test>)",
        "select id from <table> x where price > (select avg(price) from <side> x where <test>)",
        "select s, count(*) as p from (select s from t union all select <string> from <side> x) group by s",
    ]),
];

/// How deep forms that nest may go.
const DEPTH: usize = 4;

pub fn query(seed: u64) -> String {
    expand("<query>", 0, &mut SmallRng::seed_from_u64(seed)).replace('@', "x.")
}

fn expand(form: &str, depth: usize, random: &mut SmallRng) -> String {
    let places = RULES.iter().filter_map(|&(name, forms)| Some((form.find(&format!("<{name}>"))?, name, forms)));
    let Some((start, name, forms)) = places.min() else { return form.to_owned() };
    let chosen = match forms.iter().position(|form| form.is_empty()) {
        Some(flat @ 1..) if depth >= DEPTH || random.random_ratio(1, 3) => &forms[..flat],
        Some(flat @ 1..) => &forms[flat + 1..],
        _ => forms,
    };
    let inner = expand(chosen.choose(random).unwrap(), depth + 1, random);
    format!("{}{inner}{}", &form[..start], expand(&form[start + name.len() + 2..], depth, random))
}
