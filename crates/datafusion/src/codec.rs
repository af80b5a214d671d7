//! Fused plans as bytes, for Ballista to send to its executors.

use std::sync::Arc;

use datafusion::common::{internal_datafusion_err, internal_err};
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::logical_expr::AggregateUDF;
use datafusion_proto::bytes::{
    physical_plan_from_bytes_with_proto_converter, physical_plan_to_bytes_with_proto_converter,
};
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension};

use crate::fragment::Fragment;
use crate::totalled::Totalled;
use crate::{Placement, Plan, Scope, TwinarrowExec};

/// The first byte of a node says whose it is.
const OURS: u8 = b't';
const OTHERS: u8 = b'o';

/// Sends a [`TwinarrowExec`] as the plan that it replaced, which the receiver translates again for its own device.
#[derive(Debug)]
pub struct Codec {
    others: Arc<dyn PhysicalExtensionCodec>,
    device: Placement,
}

impl Codec {
    /// `others` takes all other nodes. It is usually Ballista's own.
    pub fn new(others: Arc<dyn PhysicalExtensionCodec>, device: Placement) -> Self {
        Self { others, device }
    }
}

impl PhysicalExtensionCodec for Codec {
    fn try_encode(
        &self,
        node: Plan,
        bytes: &mut Vec<u8>,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<()> {
        let Some(fragment) = node.downcast_ref::<TwinarrowExec>().map(TwinarrowExec::fragment) else {
            bytes.push(OTHERS);
            return self.others.try_encode(node, bytes, converter);
        };
        if fragment.scope() == Scope::Whole {
            return internal_err!("a plan for one machine cannot be sent; make the session with for_cluster");
        }
        bytes.push(OURS);
        bytes.extend(physical_plan_to_bytes_with_proto_converter(fragment.root().clone(), self, converter)?);
        Ok(())
    }

    fn try_decode(
        &self,
        bytes: &[u8],
        inputs: &[Plan],
        context: &TaskContext,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> Result<Plan> {
        match bytes.split_first() {
            Some((&OTHERS, node)) => self.others.try_decode(node, inputs, context, converter),
            // The replaced plan has its inputs within it, and derives its order and partitioning from them again.
            Some((&OURS, replaced)) => {
                let root = physical_plan_from_bytes_with_proto_converter(replaced, context, self, converter)?;
                let fragment = Fragment::at(&root, Scope::Partition)
                    .ok_or_else(|| internal_datafusion_err!("the scheduler has another release of twinarrow"))?;
                Ok(Arc::new(TwinarrowExec::new(fragment, self.device)))
            }
            _ => internal_err!("the plan was not encoded by twinarrow's codec"),
        }
    }

    fn try_decode_udaf(&self, name: &str, bytes: &[u8]) -> Result<Arc<AggregateUDF>> {
        Totalled::named(name).map_or_else(|| self.others.try_decode_udaf(name, bytes), |function| Ok(function.into()))
    }
}
