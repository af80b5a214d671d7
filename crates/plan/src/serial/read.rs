//! From chains of steps to a query.

use foldhash::HashMap;
use twinarrow_device::{Error, Result};

use super::document::{Asof, Document, Expression, Join, Step};
use super::expressions::ExpressionReader;
use super::values::Tables;
use super::{Reading, deeper, invalid, numbered};
use crate::{AsofOptions, ConcatOptions, Explode, Expr, FileFormat, JoinOptions, Operation, Query, Slice, Source};

impl Query {
    /// The inverse of [`serialize`](Self::serialize). The files that it scans are opened here.
    pub fn deserialize(text: &str, reading: &Reading) -> Result<(Self, bool)> {
        let document = Document::from_text(text)?;
        let tables = Tables::decode(&document.tables)?;
        let expressions = ExpressionReader::new(&document.expressions, &tables)?;
        let inputs = HashMap::from_iter(reading.inputs.iter().map(|(name, query)| (name.as_str(), query)));
        if inputs.len() < reading.inputs.len() {
            return Err(Error::Invalid("two inputs of the plan have the same name".into()));
        }
        let mut reader = Reader { reading, inputs, tables: &tables, expressions, frames: Vec::new() };
        for steps in document.frames {
            reader.frames.push(reader.chain(steps)?);
        }
        Ok((reader.chain(document.steps)?.0, document.optimise.unwrap_or(true)))
    }
}

/// A query and its depth.
type Frame = (Query, usize);

struct Reader<'a> {
    reading: &'a Reading,
    inputs: HashMap<&'a str, &'a Query>,
    tables: &'a Tables,
    expressions: ExpressionReader<'a>,
    frames: Vec<Frame>,
}

impl Reader<'_> {
    fn chain(&self, steps: Vec<Step>) -> Result<Frame> {
        let mut steps = steps.into_iter();
        let source = self.source(steps.next())?;
        steps.try_fold(source, |left, step| {
            let right = match &step {
                Step::Join(join) => Some(self.frame(join.right)?),
                Step::JoinAsof(asof) => Some(self.frame(asof.right)?),
                _ => None,
            };
            over(self.operation(step)?, [left].into_iter().chain(right).collect())
        })
    }

    fn frame(&self, number: usize) -> Result<Frame> {
        numbered(&self.frames, number, "frame").cloned()
    }

    fn source(&self, step: Option<Step>) -> Result<Frame> {
        let absent = |name: &str| Error::Key(format!("the plan reads the input '{name}', which was not given"));
        let query = match step {
            Some(Step::Input(name)) => Query::clone(self.inputs.get(name.as_str()).ok_or_else(|| absent(&name))?),
            Some(Step::Table(number)) => return over(Operation::Scan(Source::Table(self.tables.get(number)?)), vec![]),
            Some(Step::Frame(number)) => return self.frame(number),
            Some(Step::Concat { frames, diagonal, relaxed }) => {
                let frames = frames.into_iter().map(|number| self.frame(number)).collect::<Result<_>>()?;
                return over(Operation::Concat(ConcatOptions { diagonal, relaxed }), frames);
            }
            Some(Step::ScanParquet(files)) => {
                files.open(|options| FileFormat::Parquet(options.into()), self.reading)?
            }
            Some(Step::ScanIpc(files)) => files.open(|options| FileFormat::Ipc(options.into()), self.reading)?,
            Some(Step::ScanCsv(files)) => files.open(|options| FileFormat::Csv(options.into()), self.reading)?,
            Some(Step::ScanNdjson(files)) => files.open(FileFormat::Ndjson, self.reading)?,
            _ => return Err(invalid("a list of steps starts with an input, a table, a frame, a concat or a scan")),
        };
        Ok((query, 1))
    }

    fn operation(&self, step: Step) -> Result<Operation> {
        let read = &self.expressions;
        let subset = |subset: Option<Vec<Expression>>| subset.map(|subset| read.all(&subset)).transpose();
        Ok(match step {
            Step::Filter(predicate) => Operation::Filter(read.one(&predicate)?),
            Step::Select(columns) => Operation::Select(read.all(&columns)?),
            Step::WithColumns(columns) => Operation::WithColumns(read.all(&columns)?),
            Step::Drop { names, strict } => Operation::Drop { names, strict },
            Step::Rename { names, strict } => Operation::Rename { names, strict },
            Step::DropNulls { subset: columns } => Operation::DropNulls { subset: subset(columns)? },
            Step::WithRowIndex { name, offset } => Operation::WithRowIndex { name, offset },
            Step::GroupBy { keys, aggregates } => {
                Operation::GroupBy { keys: read.all(&keys)?, aggregates: read.all(&aggregates)? }
            }
            Step::Sort(keys) => Operation::Sort(read.sort_keys(&keys)?),
            Step::Slice { offset, from_end, length } => {
                Operation::Slice(Slice { offset, from_end, len: length.unwrap_or(usize::MAX) })
            }
            Step::Unique { subset: columns, keep } => Operation::Unique { subset: subset(columns)?, keep },
            Step::Explode { names, empty_as_null, keep_nulls } => {
                Operation::Explode { names, options: Explode { empty_as_null, keep_nulls } }
            }
            Step::Join(join) => Operation::Join(self.join(*join)?.into()),
            Step::JoinAsof(asof) => Operation::JoinAsof(self.asof(*asof)?.into()),
            _ => return Err(invalid("only the first of a list of steps is a source")),
        })
    }

    fn pair(&self, (left, right): &(Expression, Expression)) -> Result<(Expr, Expr)> {
        Ok((self.expressions.one(left)?, self.expressions.one(right)?))
    }

    fn join(&self, join: Join) -> Result<JoinOptions> {
        let Join { right: _, how: kind, on, predicate, suffix, nulls_equal, coalesce, order } = join;
        let on = on.iter().map(|pair| self.pair(pair)).collect::<Result<_>>()?;
        let predicate = predicate.map(|predicate| self.expressions.one(&predicate)).transpose()?;
        Ok(JoinOptions { kind, on, predicate, suffix, nulls_equal, coalesce, order })
    }

    fn asof(&self, asof: Asof) -> Result<AsofOptions> {
        let Asof {
            right: _,
            on,
            by,
            strategy: direction,
            tolerance,
            allow_exact_matches,
            nulls_equal,
            suffix,
            coalesce,
        } = asof;
        let (on, by) = (self.pair(&on)?, by.iter().map(|pair| self.pair(pair)).collect::<Result<_>>()?);
        let tolerance = tolerance.map(|value| self.tables.read_scalar(&value)).transpose()?;
        Ok(AsofOptions { on, by, direction, tolerance, allow_exact_matches, nulls_equal, suffix, coalesce })
    }
}

fn over(operation: Operation, inputs: Vec<Frame>) -> Result<Frame> {
    let (inputs, depths): (Vec<_>, Vec<_>) = inputs.into_iter().unzip();
    Ok((Query::new(operation, inputs), deeper(depths)?))
}
