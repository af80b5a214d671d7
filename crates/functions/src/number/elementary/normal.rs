//! The quantile function of the standard normal distribution, by Wichura's algorithm AS 241.

use twinarrow_ir::{Machine, V};

use super::log::{ln, reduce_logarithm};
use super::{polynomial, times_sign};

/// The coefficients of a numerator and a denominator, constant first.
type Ratio = [[f64; 8]; 2];

const CENTRE: Ratio = [
    [
        3.3871328727963665,
        133.14166789178438,
        1971.5909503065513,
        13731.69376550946,
        45921.95393154987,
        67265.7709270087,
        33430.57558358813,
        2509.0809287301227,
    ],
    [
        1.0,
        42.31333070160091,
        687.1870074920579,
        5394.196021424751,
        21213.794301586597,
        39307.89580009271,
        28729.085735721943,
        5226.495278852854,
    ],
];
const TAIL: Ratio = [
    [
        1.4234371107496835,
        4.630337846156546,
        5.769497221460691,
        3.6478483247632045,
        1.2704582524523684,
        0.2417807251774506,
        0.022723844989269184,
        0.0007745450142783414,
    ],
    [
        1.0,
        2.053191626637759,
        1.6763848301838038,
        0.6897673349851,
        0.14810397642748008,
        0.015198666563616457,
        0.0005475938084995345,
        1.0507500716444169e-09,
    ],
];
const FAR_TAIL: Ratio = [
    [
        6.657904643501103,
        5.463784911164114,
        1.7848265399172913,
        0.29656057182850487,
        0.026532189526576124,
        0.0012426609473880784,
        2.7115555687434876e-05,
        2.0103343992922881e-07,
    ],
    [
        1.0,
        0.599832206555888,
        0.1369298809227358,
        0.014875361290850615,
        0.0007868691311456133,
        1.8463183175100548e-05,
        1.421511758316446e-07,
        2.0442631033899397e-15,
    ],
];

/// The value below which this share of the distribution lies, which is strictly between 0 and 1.
#[inline(always)]
pub(crate) fn normal_quantile<M: Machine>(share: V<M, f64>) -> V<M, f64> {
    let offset = share - 0.5;
    let outside = offset.lt(0.0).select(share, -share + 1.0);
    let depth = (-ln(outside, reduce_logarithm(outside))).sqrt();
    let centre = ratio(-(offset * offset) + 0.180625, &CENTRE);
    let (tail, far_tail) = (ratio(depth - 1.6, &TAIL), ratio(depth - 5.0, &FAR_TAIL));
    let (is_central, is_near) = (offset.abs().le(0.425), depth.le(5.0));
    let numerator = is_central.select(offset * centre.0, times_sign(is_near.select(tail.0, far_tail.0), offset));
    numerator / is_central.select(centre.1, is_near.select(tail.1, far_tail.1))
}

#[inline(always)]
fn ratio<M: Machine>(x: V<M, f64>, [numerator, denominator]: &Ratio) -> (V<M, f64>, V<M, f64>) {
    (polynomial(x, numerator), polynomial(x, denominator))
}
