//! Arrays and tables on any device, on their way out and in. The interfaces carry a table as a struct.

use arrow_array::StructArray;
use arrow_array::ffi::FFI_ArrowArray;
use arrow_schema::{Field, FieldRef};
use twinarrow::{Array, Device, Error, Result, Table, synchronize};
use twinarrow_column::{Chunk, Column, Storage};
use twinarrow_kernels::selection::concat;

use crate::borrow::borrow;
use crate::host::{NULL_ROWS, import_chunks};
use crate::lend::export_on_gpu;
use crate::schema::table_schema;
use crate::{Chunked, DeviceArray, DeviceStream, Trust, as_struct, check, shared_id};

/// What is to be exported. Data on a device that other libraries cannot address goes out as the host's.
#[allow(missing_docs)]
pub enum Rows {
    Array(Array),
    Table(Table),
}

impl Rows {
    /// Its type, as the interfaces carry it.
    pub fn field(&self) -> Field {
        match self {
            Self::Array(array) => array.field(),
            Self::Table(table) => as_struct(table.schema()),
        }
    }

    /// The rows as one array on the host. Several chunks are copied together.
    pub fn to_host_array(&self) -> Result<FFI_ArrowArray> {
        Ok(FFI_ArrowArray::new(&match self {
            Self::Array(array) => array.to_arrow()?.to_data(),
            Self::Table(table) => StructArray::from(table.to_arrow()?).into(),
        }))
    }

    /// The rows as one array on their device. Several chunks are copied together.
    pub fn to_device_array(&self) -> Result<DeviceArray> {
        self.on_gpu()?.map_or_else(|| self.to_host_array().map(DeviceArray::from), Ok)
    }

    /// The rows in the chunks that they have.
    pub fn to_device_chunks(&self) -> Result<Vec<DeviceArray>> {
        let on_host = match (self.on_gpu()?, self) {
            (Some(on_gpu), _) => return Ok(vec![on_gpu]),
            (None, Self::Array(array)) => Chunked::of_array(array)?,
            (None, Self::Table(table)) => Chunked::of_table(table)?,
        };
        Ok(on_host.chunks.iter().map(|chunk| FFI_ArrowArray::new(&chunk.to_data()).into()).collect())
    }

    /// A stream of its [chunks](Self::to_device_chunks).
    pub fn to_device_stream(&self) -> Result<DeviceStream> {
        let chunks = self.to_device_chunks()?.into_iter().map(Ok);
        Ok(DeviceStream::new(shared_id(self.device()).kind, self.field().into(), chunks))
    }

    fn device(&self) -> Device {
        match self {
            Self::Array(array) => array.device(),
            Self::Table(table) => table.device(),
        }
    }

    fn on_gpu(&self) -> Result<Option<DeviceArray>> {
        let (device @ Device::Gpu(gpu), Some(id)) = (self.device(), self.device().id()) else { return Ok(None) };
        let column = match self {
            Self::Array(array) => array.clone().into(),
            Self::Table(table) => {
                let (rows, fields) = (Chunk::new(table.num_rows(), device.allocate(0)?), table.columns());
                Column::new(self.field().data_type().clone(), Storage::Fields, [rows], fields.map(Column::from))
            }
        };
        let array = export_on_gpu(&column, gpu)?;
        synchronize().map(|()| Some(DeviceArray::new(array, id)))
    }
}

/// What has been imported, and has yet to be taken for an array or a table.
#[allow(missing_docs)]
pub enum Received {
    Host(Chunked),
    Gpu(FieldRef, Column),
}

impl Received {
    /// The rows of `chunks`, where they are. Several on GPUs are copied together.
    pub fn new(field: FieldRef, chunks: impl IntoIterator<Item = Result<DeviceArray>>, trust: Trust) -> Result<Self> {
        let (mut on_host, mut on_gpu, data_type) = (Vec::new(), Vec::new(), field.data_type());
        for chunk in chunks {
            let (array, device) = chunk?.into_ready()?;
            if device == Device::Cpu {
                on_host.push(array);
                continue;
            }
            check::structure(&array, data_type)?;
            let column = borrow(array, data_type, device)?;
            if trust == Trust::Lengths {
                check::column(&column)?;
            }
            on_gpu.push(column);
        }
        let on_host = import_chunks(on_host, data_type, trust)?;
        match on_gpu.first().map(Column::device) {
            None => Ok(Self::Host(Chunked { field, chunks: on_host })),
            Some(device) if on_host.is_empty() => Ok(Self::Gpu(field, concat(&on_gpu, device)?)),
            Some(_) => Err(Error::Invalid("an Arrow stream has chunks both on the host and on a GPU".into())),
        }
    }

    /// Its type.
    pub fn field(&self) -> &FieldRef {
        match self {
            Self::Host(Chunked { field, .. }) | Self::Gpu(field, _) => field,
        }
    }

    /// The rows as one column.
    pub fn into_array(self) -> Result<Array> {
        match self {
            Self::Host(Chunked { field, chunks }) => {
                Ok(Array::on_host(field.data_type(), &chunks)?.described_by(&field))
            }
            Self::Gpu(field, column) => Ok(Array::from(column).described_by(&field)),
        }
    }

    /// The fields of a struct as columns.
    pub fn into_table(self) -> Result<Table> {
        let schema = table_schema(self.field())?;
        match self {
            Self::Host(chunked) => chunked.into_table(schema),
            Self::Gpu(_, rows) if Array::from(rows.clone()).null_count()? > 0 => Err(Error::Invalid(NULL_ROWS.into())),
            Self::Gpu(_, rows) => {
                twinarrow_column::Table::new(schema, rows.children().to_vec(), rows.len()).map(Table::from)
            }
        }
    }
}
