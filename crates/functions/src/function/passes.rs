//! Further passes over the rows, for the bodies that are given groups.

use std::hash::{Hash, Hasher};
use std::mem;

use twinarrow_column::Column;
use twinarrow_device::Result;
use twinarrow_kernels::{Builder, Measure, Memo, Projection, Source, Vector};

use super::Grouped;
use crate::call::Call;
use crate::{Operand, Rules, Scope, Shapes};

/// It is given, for each row, what is known of its group.
type Measures = fn(&mut Call, &[Vector]) -> Result<Vec<Measure>>;

impl Grouped<'_> {
    /// A column for each measure, with a row for each group. So have the `known` columns.
    pub fn measure(self, known: &[Column], body: Measures) -> Result<Vec<Column>> {
        let ids = self.groups.ids()?;
        let inputs: Vec<Column> = self.arguments.iter().chain(known).chain(ids).cloned().collect();
        let spec = (self, body, known.len());
        self.groups.measure(&spec, &inputs, |&(grouped, body, known), builder| {
            let first = grouped.arguments.len();
            let group = if grouped.groups.is_whole() {
                builder.constant(0u64)
            } else {
                let id = builder.moved(Source::Input(first + known), None).form.lanes()[0];
                builder.widen(id)
            };
            let known = (first..first + known).map(|input| builder.decoded(Source::Input(input), Some(group)));
            let known: Vec<Vector> = known.collect();
            grouped.lower(builder, |call| body(call, &known))
        })
    }

    /// A value for each row.
    pub fn compute(self, body: fn(&mut Call) -> Result<Vector>) -> Result<Column> {
        static PREPARED: Memo<Projection> = Memo::new();
        let projection = PREPARED.get(&(self, body, Shapes(self.arguments)), || {
            let mut builder = Shapes(self.arguments).builder();
            let output = self.lower(&mut builder, body)?;
            Ok(Projection::new(builder, vec![output]))
        })?;
        Ok(projection.run(self.arguments, self.groups.rows(), self.groups.device())?.remove(0))
    }

    /// Adds `body` to a program whose first inputs are the arguments.
    fn lower<T>(self, builder: &mut Builder, body: impl FnOnce(&mut Call) -> Result<T>) -> Result<T> {
        let operand = |input| Operand::Rows(builder.decoded(Source::Input(input), None));
        let operands: Vec<Operand> = (0..self.arguments.len()).map(operand).collect();
        let mut scope = Scope::new(mem::replace(builder, Builder::new([])), Rules::Arrow);
        let result = Call::new(self.function, &mut scope, &operands, self.settings).checked(body);
        *builder = scope.builder;
        result
    }
}

impl Call<'_> {
    /// Runs `body`, whose failures count on every row.
    pub(super) fn checked<T>(mut self, body: impl FnOnce(&mut Call) -> Result<T>) -> Result<T> {
        let result = body(&mut self)?;
        self.effects.failures.into_iter().for_each(|(failed, check)| self.builder.check(failed, check));
        Ok(result)
    }
}

/// It hashes as all that a body depends on, apart from the shapes of the arguments.
impl Hash for Grouped<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.function, self.options, self.groups.is_whole()).hash(state);
    }
}
