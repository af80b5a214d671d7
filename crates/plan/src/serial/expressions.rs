//! Expressions, which are written in place unless they are shared or deep.

use twinarrow_device::Result;
use twinarrow_functions::{Kind, lookup};

use super::document::{self, Expression, Over};
use super::values::Tables;
use super::{deeper, invalid, numbered};
use crate::expr::{Fold, Term};
use crate::{Expr, SortKey, col, lit};

/// Calls within one another. JSON parsers limit their nesting, ours to 128 levels, and a call can take four.
const MOST_NESTED: usize = 12;

/// Every expression is [counted](Self::count) before any is [written](Self::write).
#[derive(Default)]
pub struct ExpressionWriter<'a> {
    numbers: Fold<'a, usize>,
    /// Each distinct node, after its arguments.
    nodes: Vec<Node<'a>>,
    /// The first nodes as their users have them, and how many calls that nests.
    written: Vec<(Expression, usize)>,
    pub shared: Vec<Expression>,
}

struct Node<'a> {
    expr: &'a Expr,
    arguments: Vec<usize>,
    depth: usize,
    uses: usize,
}

impl<'a> ExpressionWriter<'a> {
    pub fn count(&mut self, root: &'a Expr) -> Result<()> {
        let number = self.number(root)?;
        self.nodes[number].uses += 1;
        Ok(())
    }

    fn number(&mut self, root: &'a Expr) -> Result<usize> {
        let nodes = &mut self.nodes;
        self.numbers.try_run(root, |expr, arguments| {
            arguments.iter().for_each(|&argument| nodes[argument].uses += 1);
            let depth = deeper(arguments.iter().map(|&argument| nodes[argument].depth))?;
            nodes.push(Node { expr, arguments, depth, uses: 0 });
            Ok(nodes.len() - 1)
        })
    }

    pub fn write(&mut self, root: &'a Expr, tables: &mut Tables) -> Result<Expression> {
        let number = self.number(root)?;
        while self.written.len() <= number {
            let node = &self.nodes[self.written.len()];
            let expression = self.definition(node, tables)?;
            let nested = node.arguments.iter().map(|&argument| self.written[argument].1 + 1).max().unwrap_or(0);
            if nested >= MOST_NESTED || (node.uses > 1 && expression.call.is_some()) {
                self.written.push((Expression { shared: Some(self.shared.len()), ..Expression::default() }, 0));
                self.shared.push(expression);
            } else {
                self.written.push((expression, nested));
            }
        }
        Ok(self.named(root, number))
    }

    /// A node as one of its users has it, who may have given it another name.
    fn named(&self, expr: &Expr, number: usize) -> Expression {
        let own = match (expr.column(), expr.function(), expr.window().arguments.first()) {
            (Some(name), ..) => name,
            (_, _, Some(first)) => first.name(),
            (_, Some((function, _)), _) => function.name,
            _ => "literal",
        };
        Expression { alias: (expr.name() != own).then(|| expr.name().into()), ..self.written[number].0.clone() }
    }

    fn definition(&self, &Node { expr, ref arguments, .. }: &Node, tables: &mut Tables) -> Result<Expression> {
        let blank = Expression::default();
        Ok(match expr.term() {
            Term::Column(name) => Expression { col: Some((**name).into()), ..blank },
            Term::Weak(value) => Expression { lit: Some(tables.write_scalar(value)?), ..blank },
            Term::Literal(value) => Expression { typed: Some(tables.write_scalar(value)?), ..blank },
            term @ (Term::Call(function, options) | Term::Over(function, options, _)) => {
                let mut all = expr.arguments().iter().zip(arguments).map(|(own, &number)| self.named(own, number));
                let window = expr.window();
                let args = all.by_ref().take(window.arguments.len()).collect();
                let keys = all.by_ref().take(window.keys.len()).collect();
                let order_by = window.order().zip(all).map(|(key, by)| sort_key(&key, by)).collect();
                let over = matches!(term, Term::Over(..)).then(|| Over { keys, order_by }.into());
                let options = tables.write_options(options)?;
                Expression { call: Some(function.name.into()), args, options, over, ..blank }
            }
            _ => unreachable!("only plans have the other terms"),
        })
    }
}

pub fn sort_key(&SortKey { descending, nulls_last, .. }: &SortKey, by: Expression) -> document::SortKey {
    document::SortKey { by, descending, nulls_last }
}

pub struct ExpressionReader<'a> {
    /// With their depths.
    shared: Vec<(Expr, usize)>,
    tables: &'a Tables,
}

impl<'a> ExpressionReader<'a> {
    pub fn new(shared: &[Expression], tables: &'a Tables) -> Result<Self> {
        let mut reader = Self { shared: Vec::new(), tables };
        for expression in shared {
            reader.shared.push(reader.with_depth(expression)?);
        }
        Ok(reader)
    }

    pub fn into_last(mut self) -> Option<Expr> {
        self.shared.pop().map(|(last, _)| last)
    }

    pub fn one(&self, expression: &Expression) -> Result<Expr> {
        Ok(self.with_depth(expression)?.0)
    }

    pub fn all(&self, expressions: &[Expression]) -> Result<Vec<Expr>> {
        expressions.iter().map(|expression| self.one(expression)).collect()
    }

    pub fn sort_keys(&self, keys: &[document::SortKey]) -> Result<Vec<SortKey>> {
        keys.iter().map(|key| Ok(key.with(self.one(&key.by)?))).collect()
    }

    /// The parser has limited how deep this recurses.
    fn with_depth(&self, expression: &Expression) -> Result<(Expr, usize)> {
        let Expression { col: name, lit: weak, typed, shared, call, args, options, over, alias } = expression;
        let is_bare = args.is_empty() && options.is_empty() && over.is_none();
        let (expr, depth) = match (name, weak, typed, shared, call) {
            (Some(name), None, None, None, None) if is_bare => (col(&**name), 1),
            (None, Some(value), None, None, None) if is_bare => (lit(self.tables.read_scalar(value)?), 1),
            (None, None, Some(value), None, None) if is_bare => (Expr::typed(self.tables.read_scalar(value)?), 1),
            (None, None, None, Some(number), None) if is_bare => numbered(&self.shared, *number, "expression")?.clone(),
            (None, None, None, None, Some(function)) => self.call(function, expression)?,
            _ => {
                let rule = "an expression has one of col, lit, typed, ref and call";
                return Err(invalid(format!("{rule}, and only a call has args, options or over")));
            }
        };
        Ok((if let Some(alias) = alias { expr.alias(&**alias) } else { expr }, depth))
    }

    fn call(&self, name: &str, Expression { args, options, over, .. }: &Expression) -> Result<(Expr, usize)> {
        let (function, mut depths) = (lookup(name)?, Vec::new());
        let mut read = |expression: &Expression| -> Result<Expr> {
            let (expr, depth) = self.with_depth(expression)?;
            depths.push(depth);
            Ok(expr)
        };
        let arguments = args.iter().map(&mut read).collect::<Result<_>>()?;
        let mut call = Expr::apply(function, arguments, self.tables.read_options(function, options)?)?;
        if let Some(over) = over {
            if !matches!(function.kind(), Kind::Aggregate | Kind::Window) {
                return Err(invalid(format!("'{name}' is no aggregate or window function, so it has no over")));
            }
            let keys = over.keys.iter().map(&mut read).collect::<Result<Vec<_>>>()?;
            let order = over.order_by.iter().map(|key| Ok(key.with(read(&key.by)?))).collect::<Result<Vec<_>>>()?;
            call = call.within(&keys, &order);
        }
        Ok((call, deeper(depths)?))
    }
}

impl document::SortKey {
    fn with(&self, by: Expr) -> SortKey {
        SortKey { by, descending: self.descending, nulls_last: self.nulls_last }
    }
}
