use arrow_schema::DataType;
use twinarrow::{
    ConcatOptions, Device, Error, JoinKind, JoinOptions, JoinType, Keep, Literal, Options, Result, TableJoin, col,
    concat, len, lit, when, with_device,
};

use crate::{integers, names, table, values};

#[test]
fn filters_projections_and_an_aggregate_share_one_pipeline() -> Result<()> {
    let source = table([("k", integers([1, 2, 1])), ("v", integers([5, 6, 7])), ("unread", integers([0; 3]))]);
    let query = (source.to(Device::Cpu)?.lazy())
        .with_columns([(col("v") * 2).alias("w"), (col("unread") + 1).alias("unused")])
        .filter(col("w").gt(10))
        .group_by([col("k")])
        .agg([col("w").sum()]);
    let expected = "\
@0 = pipeline on cpu
  table on cpu: 3 rows
  read 2 of 3 columns: k, v
  filter ((v * 2) > 10)
  group by k
  aggregate w = sum((v * 2))
result: k, w";
    assert_eq!(with_device(Device::Cpu, || query.explain())?, expected);
    assert_eq!(query.collect()?.columns().map(values).collect::<Vec<_>>(), [[2, 1], [12, 14]]);
    Ok(())
}

#[test]
fn a_long_chain_and_a_heavily_shared_expression_run() -> Result<()> {
    let chain = (0..1000).fold(col("x"), |sum, _| sum + 1);
    let doubled = (0..60).fold(col("x"), |sum, _| sum.clone() + sum);
    let query = table([("x", integers([0, 1]))]).lazy().select([chain, doubled.alias("y")]);
    assert_eq!(query.collect()?.columns().map(values).collect::<Vec<_>>(), [[1000, 1001], [0, 1 << 60]]);
    assert!(query.explain()?.len() < 2000);
    Ok(())
}

#[test]
fn building_and_dropping_an_expression_uses_no_stack() {
    assert_eq!((0..200_000).fold(col("x"), |sum, _| sum + 1).name(), "x");
}

#[test]
fn an_aggregate_beside_columns_sees_only_the_filters_before_it() -> Result<()> {
    let query = (table([("x", integers([1, 2, 3, 4]))]).lazy())
        .filter(col("x").gt(1))
        .with_columns([(col("x") - col("x").min()).alias("rise")])
        .filter(col("x").gt(2));
    assert_eq!(values(query.collect()?.column("rise")?), [1, 2]);
    let nested = query.query((col("x") - col("x").max()).sum())?.into_scalar()?;
    assert_eq!(nested.get()?, Literal::from(-1i64));
    Ok(())
}

#[test]
fn functions_of_whole_columns_may_change_the_length() -> Result<()> {
    let source = table([("x", integers([1, 2, 3]))]).lazy();
    let kept = col("x").call("filter", [col("x").gt(1)], Options::default())?;
    assert_eq!(values(source.clone().select([kept.clone()]).select([len()]).collect()?.column("len")?), [2]);
    let sums = source.clone().select([kept.clone().sum(), col("x").sum().alias("all")]).collect()?;
    assert_eq!(sums.columns().map(values).collect::<Vec<_>>(), [[5], [6]]);
    assert!(matches!(source.with_columns([kept.alias("y")]).collect(), Err(Error::Invalid(_))));
    Ok(())
}

#[test]
fn fusion_does_not_weaken_a_column_of_literals() -> Result<()> {
    let narrow = col("x").cast(DataType::Int8, true);
    let query = table([("x", integers([1]))]).lazy().with_columns([lit(1i64).alias("one")]);
    let schema = query.select([narrow.clone() + col("one"), (narrow + 1i64).alias("weak")]).collect_schema()?;
    assert_eq!([schema.field(0).data_type(), schema.field(1).data_type()], [&DataType::Int64, &DataType::Int8]);
    Ok(())
}

#[test]
fn rows_past_a_limit_or_in_a_branch_not_taken_cannot_fail() -> Result<()> {
    let source = table([("x", integers([2, 0]))]).lazy();
    let ratio = (lit(6) / col("x")).alias("ratio");
    assert_eq!(values(source.clone().select([ratio.clone()]).limit(1).collect()?.column("ratio")?), [3]);
    let guarded = source.select([when(col("x").ne(0)).then(ratio).otherwise(-1)]).collect()?;
    assert_eq!((names(&guarded), values(guarded.column("ratio")?)), (vec!["ratio"], vec![3, -1]));
    Ok(())
}

#[test]
fn a_group_needs_aggregates_and_a_table_needs_distinct_names() {
    let source = table([("x", integers([1]))]).lazy();
    let unaggregated = source.clone().group_by([col("x")]).agg([(col("x") + 1).alias("y")]).collect();
    assert!(unaggregated.unwrap_err().to_string().contains("(x + 1) has a value for each row"));
    let repeated = source.select([col("x"), col("x") + 1]).collect();
    assert!(repeated.unwrap_err().to_string().contains("several columns are named 'x'"));
}

#[test]
fn frames_are_stacked_joined_and_windowed() -> Result<()> {
    let sales = table([("k", integers([1, 2])), ("v", integers([5, 6]))]).lazy();
    let rates = table([("k", integers([1, 2, 3])), ("v", integers([10, 100, 1000]))]).lazy();
    let query = concat([sales.clone(), sales], ConcatOptions::default())
        .join(rates, JoinOptions::new(JoinKind::Inner, [col("k")]))
        .select([col("k"), (col("v") * col("v_right")).cum_sum().over([col("k")])])
        .unique(Some(vec![col("k")]), Keep::Last)
        .top_k(1, [col("v")]);
    assert_eq!(query.collect()?.columns().map(values).collect::<Vec<_>>(), [[2], [1200]]);
    Ok(())
}

#[test]
fn an_eager_join_lets_names_repeat() -> Result<()> {
    let source = table([("k", integers([1])), ("v", integers([5]))]);
    assert_eq!(names(&source.join(&source, &TableJoin::new(JoinType::Inner, ["k"]))?), ["k", "v", "v"]);
    Ok(())
}

#[test]
fn a_query_may_be_deeper_than_the_stack() -> Result<()> {
    let query = (0..20_000).fold(table([("x", integers([1, 2]))]).lazy(), |query, _| query.limit(1));
    assert_eq!(values(query.collect()?.column("x")?), [1]);
    Ok(())
}

#[test]
fn a_sort_under_a_memory_limit_comes_in_pieces() -> Result<()> {
    let query = table([("v", integers((0..20_000).rev()))]).to(Device::Cpu)?.lazy().sort([col("v")]);
    let batches = twinarrow::with_memory_limit(Some(256 << 10), || query.collect_batches(None))?;
    let batches = batches.map(|batch| Ok(values(batch?.column("v")?))).collect::<Result<Vec<_>>>()?;
    assert!(batches.len() > 1);
    assert_eq!(batches.concat(), Vec::from_iter(0..20_000));
    Ok(())
}
