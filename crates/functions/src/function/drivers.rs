//! Runs each kind of body.

use twinarrow_column::Column;
use twinarrow_device::{Device, Error, Result};
use twinarrow_kernels::groups::Groups;
use twinarrow_kernels::{Lane, Measure, Vector, stress};

use super::{Body, End, Function, Grouped, Request};
use crate::call::Call;
use crate::options::Settings;
use crate::{Datum, Effects, Operand, Options, Scalar, Scope};

impl Function {
    /// Adds a row-wise call to a program. The caller decides on which rows its failures count.
    pub fn lower(&self, scope: &mut Scope, arguments: &[Operand], options: &Options) -> Result<(Vector, Effects)> {
        let Body::Rows(body) = self.body else { return Err(self.is_not("row-wise")) };
        let mut call = Call::new(self, scope, arguments, self.settings(arguments.len(), options)?);
        if !self.sees_nulls {
            call.skip_nulls();
        }
        let result = body(&mut call)?;
        let valid = call.builder.and(result.valid, call.wanted);
        let mut result = Vector { valid, ..result };
        let mut failed: Vec<Lane> = call.effects.failures.iter().map(|(failed, _)| *failed).collect();
        call.builder.once_per_value(&mut result, &mut failed);
        call.effects.failures.iter_mut().zip(failed).for_each(|(failure, failed)| failure.0 = failed);
        Ok((result, call.effects))
    }

    /// Adds an aggregate call to a program. If it is [accumulated](Self::is_accumulated), there is a measure for each
    /// of [`fields`](Self::fields), or one.
    pub fn measure(&self, scope: &mut Scope, arguments: &[Operand], options: &Options) -> Result<Vec<Measure>> {
        let (Body::Aggregate(body) | Body::Staged(body, _)) = self.body else {
            return Err(self.is_not("an aggregate of running totals"));
        };
        Call::new(self, scope, arguments, self.settings(arguments.len(), options)?).checked(body)
    }

    /// Runs a window function, or an aggregate that is not [accumulated](Self::is_accumulated). `measured` has the
    /// results of any [measures](Self::has_measures).
    pub fn run_grouped(
        &self,
        arguments: &[Column],
        options: &Options,
        groups: &Groups,
        measured: &[Column],
    ) -> Result<Column> {
        let settings = self.settings(arguments.len(), options)?;
        let grouped = Grouped { function: self, arguments, settings, groups, options };
        match self.body {
            Body::Staged(_, finish) => finish(grouped, measured),
            Body::Grouped(body) | Body::Window(body) => body(grouped),
            _ => Err(self.is_not("an aggregate or a window function")),
        }
    }

    /// A column whose `count` by `keys` is this aggregate's result, if that is the quickest way to it.
    pub fn as_count(&self, keys: &[Column], arguments: &[Column], options: &Options) -> Result<Option<Column>> {
        self.counted.map_or(Ok(None), |body| body(keys, arguments, self.settings(arguments.len(), options)?))
    }

    /// Runs a function of whole columns or tables.
    pub fn run(&self, arguments: &[Datum], options: &Options, device: Device) -> Result<Datum> {
        let body = self.whole_body().ok_or_else(|| self.is_not("a function of whole columns"))?;
        body(Request { function: self, arguments, options, settings: self.settings(arguments.len(), options)?, device })
    }

    /// The result of an eager call that is a special case.
    #[inline]
    pub fn special(&self, arguments: &[Datum], options: &Options, device: Device) -> Result<Option<Datum>> {
        let Some(body) = self.special else { return Ok(None) };
        body(Request { function: self, arguments, options, settings: Settings::new(self, options)?, device })
    }

    /// The result of an aggregate, if ever longer runs at one end of its column soon settle it.
    pub fn exit_early(
        &self,
        column: &Column,
        mut aggregate: impl FnMut(Column) -> Result<Column>,
    ) -> Result<Option<Column>> {
        const GROWTH: usize = 64;
        let Some((end, is_final)) = self.early_exit else { return Ok(None) };
        let lens = std::iter::successors(Some(stress::size(1024, 3)), |len| len.checked_mul(GROWTH));
        for len in lens.take_while(|&len| len < column.len() / 8) {
            let result = aggregate(column.slice(if end == End::First { 0 } else { column.len() - len }, len))?;
            if is_final(&Scalar::from_column(&result)?) {
                return Ok(Some(result));
            }
        }
        Ok(None)
    }

    /// The result of a valid eager call, if it is known without reading any values.
    #[inline]
    pub fn shortcut(&self, arguments: &[Datum], options: &Options) -> Option<Column> {
        let (shortcut, [Datum::Column(column)]) = (self.shortcut?, arguments) else { return None };
        shortcut(column, self.settings(1, options).ok()?)
    }

    fn settings<'a>(&self, passed: usize, options: &'a Options) -> Result<Settings<'a>> {
        self.check_arity(passed)?;
        Settings::new(self, options)
    }

    fn is_not(&self, kind: &str) -> Error {
        Error::Invalid(format!("Function '{}' is not {kind}", self.name))
    }
}
