//! Steps that take each batch by itself, fused as they are for all the rows at once.

use std::sync::{Arc, Mutex, PoisonError};

use twinarrow_device::{Device, Result};
use twinarrow_exec::{Built, JoinKind};

use crate::logical::{Definition, Id, Op};
use crate::pipeline::Step;
use crate::run::flow::Flow;
use crate::run::workspace::Hold;
use crate::run::{Rows, Stored, joins};

#[derive(Clone)]
pub struct Chain {
    inputs: Vec<Id>,
    links: Vec<Link>,
}

#[derive(Clone)]
struct Link {
    step: Step,
    build: Option<Arc<Build>>,
}

/// The right side of a join, which is indexed once on the CPU and once on a GPU.
struct Build {
    side: Stored,
    built: [Mutex<Option<Arc<Built>>>; 2],
    _hold: Option<Hold>,
}

impl Chain {
    /// No steps, over batches that have these columns.
    pub fn over(inputs: Vec<Id>) -> Self {
        Self { inputs, links: Vec::new() }
    }

    /// Whether an operator's rows are those of each batch in turn.
    pub fn takes(op: &Op) -> bool {
        match op {
            Op::Filter(_) | Op::Compute(_) | Op::Explode { .. } | Op::JoinAsof(_) => true,
            Op::Join(join) => !matches!(join.kind, JoinKind::Right | JoinKind::Full),
            _ => false,
        }
    }

    /// The columns that come out.
    pub fn live(&self) -> &[Id] {
        self.links.last().map_or(&self.inputs, |link| &link.step.kept)
    }

    pub fn ops(&self) -> impl DoubleEndedIterator<Item = &Op> {
        self.links.iter().map(|link| &link.step.op)
    }

    /// What it computes after its last join, of which nothing has run.
    pub fn values_since_join(&self) -> Vec<Definition> {
        let pending = self.links.rsplit(|link| link.build.is_some()).next().unwrap_or_default();
        pending
            .iter()
            .flat_map(|link| if let Op::Compute(values) = &link.step.op { &values[..] } else { &[] })
            .cloned()
            .collect()
    }

    /// Whether the batches have a column.
    pub fn reads(&self, id: Id) -> bool {
        self.inputs.contains(&id)
    }

    /// Passes a column of the batches through every step.
    pub fn carry(&mut self, id: Id) {
        let add = |ids: &mut Vec<Id>| ids.extend((!ids.contains(&id)).then_some(id));
        add(&mut self.inputs);
        for Link { step, build } in &mut self.links {
            add(&mut step.kept);
            // An index knows how many columns the left side has.
            build
                .iter()
                .flat_map(|build| &build.built)
                .for_each(|slot| *slot.lock().unwrap_or_else(PoisonError::into_inner) = None);
        }
    }

    pub fn push(&mut self, step: &Step) {
        self.links.push(Link { step: step.clone(), build: None });
    }

    pub fn compute(&mut self, values: Vec<Definition>, kept: Vec<Id>) {
        self.push(&Step { op: Op::Compute(values), sides: Vec::new(), kept });
    }

    /// Adds a join. `hold` is the room for its index.
    pub fn probe(&mut self, step: &Step, side: &Stored, hold: Option<Hold>) {
        let build = Build { side: side.clone(), built: Default::default(), _hold: hold };
        self.links.push(Link { step: step.clone(), build: Some(Arc::new(build)) });
    }

    /// A batch after the steps, which have run no further than they must. `lens` gets the number of rows that each step
    /// starts from, and then that of the flow, since an error names a row among those.
    pub fn flow(&self, batch: &Rows, device: Device, lens: &mut Vec<usize>) -> Result<Flow> {
        let (mut flow, mut live) = (Flow::stored(batch.clone(), device), &self.inputs);
        for Link { step, build } in &self.links {
            lens.push(flow.base_len());
            flow = match build {
                Some(build) => joins::probe(flow, live, &step.op, &build.side.ids(), &*build.on(device, step, live)?)?,
                None => flow.then(step, live)?,
            };
            live = &step.kept;
        }
        lens.push(flow.base_len());
        Ok(flow)
    }

    /// Indexes the right side of its last step, so that a want of memory shows before any batch is read.
    pub fn prepare(&self, device: Device) -> Result<()> {
        let [earlier @ .., Link { step, build: Some(build) }] = &self.links[..] else { return Ok(()) };
        build.on(device, step, earlier.last().map_or(&self.inputs, |link| &link.step.kept)).map(drop)
    }
}

impl Build {
    fn on(&self, device: Device, step: &Step, live: &[Id]) -> Result<Arc<Built>> {
        let mut slot = self.built[usize::from(device != Device::Cpu)].lock().unwrap_or_else(PoisonError::into_inner);
        match &*slot {
            Some(built) => Ok(built.clone()),
            None => Ok(slot.insert(joins::build(&step.op, live, &self.side.load(device)?, device)?.into()).clone()),
        }
    }
}
