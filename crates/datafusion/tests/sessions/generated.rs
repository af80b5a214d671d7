//! Generated queries give DataFusion's answers. `TWINARROW_TEST_QUERIES` sets how many, and the first seed.

use crate::compare::{Kind, Session};
use crate::grammar;

#[tokio::test]
async fn generated_queries_give_datafusions_answers() {
    let count: u64 = std::env::var("TWINARROW_TEST_QUERIES").map_or(120, |count| count.parse().unwrap());
    let (plain, files) = (Session::new(Kind::Plain).await, Session::new(Kind::Files).await);
    let others = [Session::new(Kind::Staged).await, Session::new(Kind::Memory).await];
    let mut on_engine = 0;
    for seed in count..2 * count {
        let sql = grammar::query(seed);
        // Some overflow, or are too much for DataFusion's planner.
        let Ok(expected) = plain.answer(&sql).await else { continue };
        let found = files.check(&sql, &expected).await;
        assert!(!found.left_work(), "{sql}\n{}", found.explained());
        on_engine += u64::from(found.ran_on_engine());
        others[usize::from(seed % 3 == 0)].check(&sql, &expected).await;
    }
    assert!(on_engine * 10 >= count * 9, "only {on_engine} of {count} ran on the engine");
}
