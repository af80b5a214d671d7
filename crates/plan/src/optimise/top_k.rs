//! A sort of which only the first rows are read selects those rows.

use crate::logical::{Node, Op};
use crate::recurse;

pub(super) fn fuse_limits(node: &mut Node) {
    recurse(|| node.inputs.iter_mut().for_each(fuse_limits));
    if let (&Op::Slice(slice), [input]) = (&node.op, &mut node.inputs[..])
        && let Op::Sort { limit, .. } = &mut input.op
        && slice.reach() < usize::MAX
    {
        *limit = Some(slice.reach().min(limit.unwrap_or(usize::MAX)));
        if slice.offset == 0 {
            node.pop();
        }
    }
}
