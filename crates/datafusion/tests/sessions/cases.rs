//! What is taken, what is left, and what fails.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{ColumnarValue, Volatility, create_udf};

use crate::compare::{Answer, CPU, Kind, Session, texts};

/// Checks each query on one machine and in stages, and gives the plans for one machine.
async fn checked(queries: &[&str]) -> Vec<Answer> {
    let [plain, files, staged] = [Kind::Plain, Kind::Files, Kind::Staged].map(Session::new);
    let (plain, files, staged, mut answers) = (plain.await, files.await, staged.await, Vec::new());
    for sql in queries {
        let expected = plain.answer(sql).await.unwrap();
        staged.check(sql, &expected).await;
        answers.push(files.check(sql, &expected).await);
    }
    answers
}

#[tokio::test]
async fn a_whole_query_is_one_node_that_reads_its_own_files() {
    let sql = "select t.s, sum(u.price) as p from t join u on t.k = u.k where t.b group by 1 order by 1 limit 3";
    let answer = checked(&[sql]).await.remove(0);
    assert!(answer.explained().starts_with("TwinarrowExec: plan=Sort("), "{}", answer.explained());
    assert_eq!(answer.plan.metrics().unwrap().sum_by_name("fused_scans").unwrap().as_usize(), 2);
}

#[tokio::test]
async fn the_engine_works_around_what_it_lacks() {
    let queries = [
        "select upper(s) as g, sum(sqrt(abs(k * k * 1.0))) as p from t group by 1",
        "select md5(s) as p, id from (select s, id from t where k > 0 order by wild desc, id limit 20) order by id",
        "select reverse(s) as p from t order by price, id",
        "select id, make_array(k, id) as p from t where s ~ 'a' order by wild, id",
        "select t.id, l from t join (select k, make_array(s) as l from u) y on t.k = y.k",
        "select count(*) as p from t, u where t.b",
        "select id from t where id % 10 = 1 and 1000 / id > 9",
        "select k, sum(price) as p from t group by k having sum(price) > (select max(price) from u) order by k",
        "with recursive r(m) as (select 0 union all select m + 1 from r join u on m = id) select m from r order by m",
    ];
    for (answer, sql) in checked(&queries[..8]).await.iter().zip(queries) {
        assert!(answer.ran_on_engine() && !answer.left_work(), "{sql}\n{}", answer.explained());
    }
    let expected = Session::new(Kind::Plain).await.answer(queries[8]).await.unwrap();
    Session::new(Kind::Files).await.check(queries[8], &expected).await;
}

#[tokio::test]
async fn what_has_another_meaning_is_left_to_datafusion() {
    let queries = [
        "select k, median(tame) as p from t group by k",
        "select k, b, count(*) as p from t group by rollup (k, b)",
        "select k, array_agg(id order by id) as p from t group by k",
        "select id, sum(k) over (order by id rows between 1 preceding and 1 following) as p from t",
        "select id from t where b or k in (select k from u where id < 3)",
    ];
    for (answer, sql) in checked(&queries).await.iter().zip(queries) {
        assert!(answer.left_work(), "{sql}\n{}", answer.explained());
    }
}

#[tokio::test]
async fn a_window_that_would_lose_a_clause_on_its_way_to_an_executor_is_refused() {
    let [plain, files, staged] = [Kind::Plain, Kind::Files, Kind::Staged].map(Session::new);
    let (plain, files, staged) = (plain.await, files.await, staged.await);
    for calls in [
        "sum(k) filter (where b) over (partition by s)",
        "lag(k) ignore nulls over (order by id)",
        "lag(k) over (order by id) - lag(k) over (order by id desc)",
    ] {
        let sql = format!("select id, {calls} as p from t");
        files.check(&sql, &plain.answer(&sql).await.unwrap()).await;
        assert!(staged.answer(&sql).await.is_err_and(|error| error.to_string().contains("cannot run")), "{sql}");
    }
}

#[tokio::test]
async fn a_bad_row_fails_in_both() {
    let (plain, files) = (Session::new(Kind::Plain).await, Session::new(Kind::Files).await);
    for (value, cause) in [
        ("id / k", "zero"),
        ("id % k", "zero"),
        ("wide / price", "zero"),
        ("n::int", "cast"),
        ("wild::bigint", "cast"),
        ("wild::decimal(20, 2)", "cast"),
        ("wide::decimal(10, 2)", "cast"),
        ("abs(n - 1)", "abs"),
    ] {
        let sql = format!("select max({value}) from t");
        assert!(plain.answer(&sql).await.is_err(), "{sql}");
        let error = files.answer(&sql).await.err().unwrap_or_else(|| panic!("{sql}")).to_string();
        assert!(error.contains(cause) && error.contains("at row"), "{sql}: {error}");
    }
}

#[tokio::test]
async fn float_totals_are_exact_in_one_stage_and_in_two() {
    let value = "case id when 0 then 1e300 when 70 then 1e-300 when 149 then -1e300 else 0.0 end";
    let sql = format!("select sum({value}), avg({value}), sum(0.1 + 0 * id), var(1e15 + id) from t group by id < 0");
    for kind in [Kind::Files, Kind::Memory, Kind::Staged] {
        let answer = Session::new(kind).await.answer(&sql).await.unwrap();
        assert_eq!(texts(&answer.rows[0]), ["1e-300", &format!("{:?}", 1e-300 / 150.0), "15.0", "1887.5"], "{kind:?}");
    }
}

#[tokio::test]
async fn a_users_function_keeps_its_meaning_under_a_known_name() {
    let session = Session::new(Kind::Files).await;
    let seven = Arc::new(|_: &[ColumnarValue]| Ok(ColumnarValue::Scalar(ScalarValue::from(7))));
    session.context.register_udf(create_udf("abs", vec![DataType::Int32], DataType::Int32, Volatility::Stable, seven));
    twinarrow_datafusion::install(&session.context, CPU).unwrap();
    let answer = session.answer("select min(abs(k)) from t").await.unwrap();
    assert!(answer.ran_on_engine());
    assert_eq!(texts(&answer.rows[0]), ["7"]);
}
