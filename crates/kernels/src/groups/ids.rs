//! Finds each row's group.

use twinarrow_column::Column;
use twinarrow_device::{Error, Result};

pub(super) fn find(_keys: &[Column], _first_rows: &Column, _rows: usize) -> Result<Column> {
    Err(Error::NotImplemented("finding each row's group needs the join index".into()))
}
