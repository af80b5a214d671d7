//! Stacks frames, once their columns agree.

use arrow_schema::DataType;
use twinarrow_device::{Error, Result};
use twinarrow_functions::{Scalar, TypeName};

use super::frame::Frame;
use crate::catalog::Catalog;
use crate::logical::Op;
use crate::{ConcatOptions, Expr};

pub(super) fn concat(mut frames: Vec<Frame>, options: ConcatOptions, catalog: &mut Catalog) -> Result<Frame> {
    let mut columns = Vec::new();
    for name in names(&frames, options)? {
        let part = |frame: &Frame| match frame.position(&name) {
            Ok(position) => frame.columns[position].clone(),
            Err(_) => Expr::typed(Scalar::null(DataType::Null)).alias(name.as_str()),
        };
        let parts: Vec<Expr> = frames.iter().map(part).collect();
        let common = catalog.common_type(&parts)?;
        let mut ids = Vec::new();
        for (frame, part) in frames.iter_mut().zip(&parts) {
            let value = match catalog.type_of(part)? {
                found if found == common => part.clone(),
                DataType::Null => Expr::typed(Scalar::null(common.clone())).alias(name.as_str()),
                _ if options.relaxed => catalog.cast(part, &common)?,
                found => {
                    let (found, common) = (TypeName(&found), TypeName(&common));
                    return Err(Error::Type(format!("column '{name}' is {found} in one frame, and must be {common}")));
                }
            };
            ids.extend(frame.node.compute([&value], catalog));
        }
        columns.push((catalog.declare(name.into(), common, None), ids));
    }
    Ok(Frame::start(Op::Concat(columns), frames.into_iter().map(|frame| frame.node).collect(), catalog))
}

/// The names of the result, in order of first appearance.
fn names(frames: &[Frame], options: ConcatOptions) -> Result<Vec<String>> {
    let mut each = frames.iter().map(|frame| frame.columns.iter().map(|column| column.name().to_owned()).collect());
    let mut names: Vec<String> = each.next().ok_or_else(|| Error::Invalid("there are no frames to stack".into()))?;
    for mut others in each {
        if !options.diagonal && others != names {
            let (first, others) = (names.join(", "), others.join(", "));
            return Err(Error::Invalid(format!("the frames have different columns: {first}; and {others}")));
        }
        others.retain(|name| !names.contains(name));
        names.extend(others);
    }
    Ok(names)
}
