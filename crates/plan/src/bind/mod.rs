//! Turns a query into a logical plan: names become numbers, and whatever is not row by row becomes an operator.

mod concat;
mod frame;
mod join;

use foldhash::HashMap;
use twinarrow_device::{Error, Result};
use twinarrow_kernels::selection::exploded_type;

use crate::catalog::Catalog;
use crate::logical::{Id, Logical, Node, Op, Ordering};
use crate::{Explode, Expr, Operation, Query, SortKey, Source, recurse};
use frame::{Frame, distinct};

/// Planning a chain takes time in the square of its length, and seconds at this one.
const MOST_DEPTH: u32 = 50_000;

fn check_depth(depth: u32, links: &str) -> Result<()> {
    let cause =
        || Error::Invalid(format!("a plan can chain at most {MOST_DEPTH} {links}, and this one chains {depth}"));
    (depth <= MOST_DEPTH).then_some(()).ok_or_else(cause)
}

pub(crate) fn bind(query: &Query) -> Result<Logical> {
    check_depth(query.depth(), "operations")?;
    let mut binder = Binder { readers: readers(query), ..Binder::default() };
    let mut frame = binder.frame(query)?;
    frame.store(&mut binder.catalog);
    Ok(Logical { catalog: binder.catalog, shared: binder.shared, root: frame.node, outputs: frame.columns })
}

/// How often each part of a query is read, by its address. Where nothing branches, nothing is counted.
///
/// A projection is not counted either. It fuses with each reader, whose filters may spare it some rows.
fn readers(root: &Query) -> HashMap<usize, usize> {
    let (mut readers, mut pending) = (HashMap::default(), Vec::from_iter(root.has_branches().then_some(root)));
    while let Some(query) = pending.pop() {
        if query.operation().is_projection() {
            pending.extend(query.inputs());
            continue;
        }
        let count = readers.entry(query.address()).or_insert(0);
        *count += 1;
        if *count == 1 {
            pending.extend(query.inputs());
        }
    }
    readers
}

#[derive(Default)]
struct Binder {
    catalog: Catalog,
    readers: HashMap<usize, usize>,
    shared: Vec<Node>,
    /// The place in `shared` of each such query that has been met, and its columns.
    met: HashMap<usize, (usize, Vec<Expr>)>,
}

impl Binder {
    fn frame(&mut self, query: &Query) -> Result<Frame> {
        let address = query.address();
        // Each reader of a source has a scan of its own, which takes only what that reader needs.
        let is_source = match query.operation() {
            Operation::Scan(Source::Files(scan)) => scan.is_repeatable(),
            _ => query.inputs().is_empty(),
        };
        if is_source || self.readers.get(&address).is_none_or(|&readers| readers == 1) {
            return self.unshared(query);
        }
        if !self.met.contains_key(&address) {
            let mut frame = self.unshared(query)?;
            frame.store(&mut self.catalog);
            self.met.insert(address, (self.shared.len(), frame.columns));
            self.shared.push(frame.node);
        }
        let (index, originals) = &self.met[&address];
        let renumber = |original: &Expr| (self.catalog.define(original.clone()), original.id().expect("it is stored"));
        let columns: Vec<(Id, Id)> = originals.iter().map(renumber).collect();
        Ok(Frame::start(Op::Shared { index: *index, columns }, Vec::new(), &self.catalog))
    }

    fn unshared(&mut self, query: &Query) -> Result<Frame> {
        let mut inputs = recurse(|| query.inputs().iter().map(|input| self.frame(input)).collect::<Result<Vec<_>>>())?;
        let catalog = &mut self.catalog;
        let mut last = || inputs.pop().expect("an operation has its inputs");
        match query.operation() {
            Operation::Scan(source) => scan(source, catalog),
            Operation::Concat(options) => concat::concat(inputs, *options, catalog),
            Operation::Join(options) => {
                let right = last();
                join::join(last(), right, options, catalog)
            }
            Operation::JoinAsof(options) => {
                let right = last();
                join::join_asof(last(), right, options, catalog)
            }
            operation => {
                let mut frame = last();
                frame.apply(operation, catalog).map(|()| frame)
            }
        }
    }
}

fn scan(source: &Source, catalog: &mut Catalog) -> Result<Frame> {
    let fields = source.schema().fields().iter();
    let ids = fields
        .map(|field| catalog.declare(field.name().as_str().into(), field.data_type().clone(), Some(source.rows())));
    let op = Op::Scan { source: source.clone(), columns: ids.zip(0..).collect(), skipping: None };
    let frame = Frame::start(op, Vec::new(), catalog);
    distinct(&frame.columns).map(|()| frame)
}

impl Frame {
    /// Adds an operation that has one input.
    fn apply(&mut self, operation: &Operation, catalog: &mut Catalog) -> Result<()> {
        match operation {
            Operation::Filter(predicate) => {
                let predicate = self.resolve(std::slice::from_ref(predicate), catalog)?;
                self.node.filter(predicate);
            }
            Operation::Select(columns) => self.select(columns, catalog)?,
            Operation::WithColumns(columns) => self.add(columns, catalog)?,
            Operation::Drop { names, strict } => {
                self.require(names.iter().filter(|_| *strict))?;
                self.columns.retain(|column| !names.iter().any(|name| name == column.name()));
            }
            Operation::Rename { names, strict } => {
                self.require(names.iter().filter(|_| *strict).map(|(old, _)| old))?;
                for column in &mut self.columns {
                    if let Some((_, new)) = names.iter().find(|(old, _)| old == column.name()) {
                        *column = column.clone().alias(new.as_str());
                    }
                }
                distinct(&self.columns)?;
            }
            Operation::DropNulls { subset } => {
                let present = self.subset(subset.as_deref(), catalog)?.into_iter().map(Expr::is_not_null);
                self.node.filter(Vec::from_iter(present.reduce(|all, one| all & one)));
            }
            Operation::WithRowIndex { name, offset } => {
                let id = catalog.declare(name.as_str().into(), arrow_schema::DataType::Int64, None);
                self.node.push(Op::RowIndex(id));
                self.columns.insert(0, if *offset == 0 { catalog.field(id) } else { catalog.field(id) + *offset });
                distinct(&self.columns)?;
            }
            Operation::GroupBy { keys, aggregates } => self.group(keys, aggregates, catalog)?,
            Operation::Sort(keys) => self.sort(keys, catalog)?,
            Operation::Slice(slice) => self.node.push(Op::Slice(*slice)),
            Operation::Unique { subset, keep } => {
                self.store(catalog);
                let mut keys = self.subset(subset.as_deref(), catalog)?;
                if keys.is_empty() {
                    keys.push(Expr::typed(true));
                }
                let keys = self.node.compute(&keys, catalog);
                self.node.push(Op::Unique { keys, keep: *keep });
            }
            Operation::Explode { names, options } => self.explode(names, *options, catalog)?,
            Operation::Scan(_) | Operation::Join(_) | Operation::JoinAsof(_) | Operation::Concat(_) => {
                unreachable!("these have other than one input")
            }
        }
        Ok(())
    }

    fn require<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> Result<()> {
        names.into_iter().try_for_each(|name| self.position(name).map(drop))
    }

    fn subset(&mut self, subset: Option<&[Expr]>, catalog: &mut Catalog) -> Result<Vec<Expr>> {
        match subset {
            Some(values) => self.resolve(values, catalog),
            None => Ok(self.columns.clone()),
        }
    }

    fn sort(&mut self, keys: &[SortKey], catalog: &mut Catalog) -> Result<()> {
        self.store(catalog);
        let values = self.resolve(&keys.iter().map(|key| key.by.clone()).collect::<Vec<_>>(), catalog)?;
        let ordering =
            |(column, key): (Id, &SortKey)| Ordering { column, descending: key.descending, nulls_last: key.nulls_last };
        let keys: Vec<Ordering> = self.node.compute(&values, catalog).into_iter().zip(keys).map(ordering).collect();
        if !keys.is_empty() {
            self.node.push(Op::Sort { keys, limit: None });
        }
        Ok(())
    }

    fn explode(&mut self, names: &[String], options: Explode, catalog: &mut Catalog) -> Result<()> {
        self.require(names)?;
        let (ids, mut columns) = (self.store(catalog), Vec::new());
        for (column, lists) in self.columns.iter_mut().zip(ids) {
            if names.iter().any(|name| name == column.name()) {
                let items = catalog.declare(column.shared_name(), exploded_type(&catalog.data_type(lists)?)?, None);
                columns.push((items, lists));
                *column = catalog.field(items);
            }
        }
        if !columns.is_empty() {
            self.node.push(Op::Explode { columns, options });
        }
        Ok(())
    }
}
