//! A join that spills, amid steps that can fail.
//!
//! In memory, a join in which no row has two matches is a step of its left side's pass. Values are then computed only
//! for the rows that it keeps, and errors name rows by their places in that side. This keeps both so.

use twinarrow_device::Result;

use super::feed::Feed;
use crate::Expr;
use crate::logical::{Id, Ids};
use crate::pipeline::Step;
use crate::run::rows::scratch::ORIGIN;
use crate::run::{Stored, spill};

impl Feed<'_> {
    /// `later` are the steps that follow it.
    pub(super) fn spilled_join(mut self, step: &Step, side: &Stored, later: &[Step]) -> Result<Self> {
        let (space, catalog, values) = (self.space.clone(), self.catalog, self.chain.values_since_join());
        let can_fail =
            self.can_fail(later.iter().map(|step| &step.op)) || values.iter().any(|(_, value)| catalog.can_fail(value));
        if !can_fail || !spill::is_fused(side, &step.op, &space)? {
            return Ok(Feed::over(spill::join(self.stored(), side, step, &space)?, step.kept.clone(), space, catalog));
        }
        let (computed, read) = (Ids::from_iter(values.iter().map(|(id, _)| *id)), step.op.reads());
        let carried = &Expr::ids_in(values.iter().map(|(_, value)| value)) - &computed;
        let with_carried = |ids: &[Id], is_kept: &dyn Fn(&Id) -> bool| {
            Vec::from_iter(Ids::from_iter(ids.iter().copied().filter(is_kept).chain(carried.clone()).chain([ORIGIN])))
        };
        self = self.with_origins();
        let left = with_carried(self.chain.live(), &|id| !computed.contains(id) || read.contains(id));
        self.chain.compute(Vec::new(), left);
        let join = Step { kept: with_carried(&step.kept, &|id| !computed.contains(id)), ..step.clone() };
        let mut feed = Feed::over(spill::join(self.stored(), side, &join, &space)?, join.kept, space, catalog);
        feed.chain.compute(values, step.kept.clone());
        Ok(feed)
    }
}
