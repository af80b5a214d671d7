//! The functions that put a timestamp into a zone, or ask its zone about it.

use std::sync::Arc;

use arrow_schema::{DataType, TimeUnit};
use twinarrow_device::{Error, Result};
use twinarrow_kernels::{Lane, Vector};

use super::integers::Integers;
use super::moment::ticks;
use super::zone::Zone;
use super::{SECOND, nanoseconds};
use crate::call::{Call, boolean, plain};
use crate::number::arithmetic::{Mode, Operator, combine};

/// The ticks, unit and zone of a call's argument.
fn timestamp(call: &mut Call) -> Result<(Lane, TimeUnit, Option<Arc<str>>)> {
    let [x] = call.arguments();
    let DataType::Timestamp(unit, zone) = x.data_type() else { return Err(call.no_kernel()) };
    Ok((ticks(call, &x)?, *unit, zone.clone()))
}

pub(crate) fn is_dst(call: &mut Call) -> Result<Vector> {
    let (ticks, unit, zone) = timestamp(call)?;
    let name = zone.ok_or_else(|| Error::Invalid("Timestamps have no timezone. Cannot determine DST.".into()))?;
    let seconds = call.builder.over(ticks, SECOND / nanoseconds(unit));
    Ok(boolean(Zone::named(call.builder, &name)?.is_dst(call.builder, seconds)))
}

pub(crate) fn local_timestamp(call: &mut Call) -> Result<Vector> {
    let (mut ticks, unit, zone) = timestamp(call)?;
    if let Some(name) = zone {
        ticks = Zone::named(call.builder, &name)?.local(call, ticks, nanoseconds(unit));
    }
    Ok(plain(DataType::Timestamp(unit, None), ticks))
}

pub(crate) fn assume_timezone(call: &mut Call) -> Result<Vector> {
    let ((local, unit, zone), settings) = (timestamp(call)?, call.settings);
    let name = settings.text("timezone");
    if let Some(zone) = zone {
        let message = format!("Timestamps already have a timezone: '{zone}'. Cannot localize to '{name}'.");
        return Err(Error::Invalid(message));
    }
    let readings = Zone::named(call.builder, name)?.readings(call.builder, local, nanoseconds(unit));
    let mut ahead = if settings.text("ambiguous") == "latest" { readings.latest } else { readings.earliest };
    if settings.text("ambiguous") == "raise" {
        call.fail(readings.ambiguous, format_args!("Timestamp is ambiguous in timezone '{name}'"));
    }
    match settings.text("nonexistent") {
        "raise" => call.fail(readings.skipped, format_args!("Timestamp doesn't exist in timezone '{name}'")),
        "earliest" => {
            let one_tick = call.builder.widen(readings.skipped).reinterpret(ahead.element);
            ahead = call.builder.plus(ahead, one_tick);
        }
        _ => {}
    }
    let ticks = combine(call, Operator::Subtract, Mode::Checked, local, ahead);
    Ok(plain(DataType::Timestamp(unit, Some(name.into())), ticks))
}
