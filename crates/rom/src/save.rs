//! The one file format of every fitted model: a header line, then the model, both in JSON.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The version of the format that [`Save`] writes. It reads every earlier one too.
pub const FORMAT_VERSION: u32 = 2;

const FORMAT_NAME: &str = "mfmc-rom";

/// A fitted model that can be stored, and read back bit for bit.
pub trait Save: Serialize + DeserializeOwned {
    /// The name of this type of model in a file's header.
    const KIND: &'static str;

    /// Checks all that the model's methods rely on, such as sizes that must agree.
    /// Loading calls this, so no file can yield a model that panics.
    fn validate(&self) -> Result<()>;

    /// The contents of the model's file.
    fn to_bytes(&self) -> Result<Vec<u8>> {
        self.validate()?;
        seal(Self::KIND, &serde_json::to_vec(self).map_err(unreadable)?)
    }

    /// The model that [`Save::to_bytes`] stored. Damaged bytes are an error.
    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let model: Self = serde_json::from_slice(unseal(Self::KIND, bytes)?).map_err(unreadable)?;
        model.validate().map_err(unreadable)?;
        Ok(model)
    }

    /// Writes the model to `path`. If that fails, an earlier file there stays whole.
    fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let bytes = self.to_bytes()?;
        write_atomically(path.as_ref(), |file| file.write_all(&bytes))
    }

    /// Reads the model that [`Save::save`] wrote to `path`.
    fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_bytes(&read(path.as_ref())?)
    }
}

#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    version: u32,
    kind: String,
    /// The CRC-32 of all that follows the header's line.
    crc32: u32,
}

fn unreadable(reason: impl ToString) -> Error {
    Error::Unreadable { what: "saved model", reason: reason.to_string() }
}

/// Puts a header line before `body`.
fn seal(kind: &str, body: &[u8]) -> Result<Vec<u8>> {
    let header = Header {
        format: FORMAT_NAME.into(),
        version: FORMAT_VERSION,
        kind: kind.into(),
        crc32: crc32fast::hash(body),
    };
    let mut bytes = serde_json::to_vec(&header).map_err(unreadable)?;
    bytes.push(b'\n');
    bytes.extend_from_slice(body);
    Ok(bytes)
}

/// Checks the header line, and returns what follows it.
fn unseal<'a>(kind: &str, bytes: &'a [u8]) -> Result<&'a [u8]> {
    let foreign = || unreadable("it lacks the header that `save` writes; check the path");
    let line_end = bytes.iter().position(|&byte| byte == b'\n').ok_or_else(foreign)?;
    let header: Header = serde_json::from_slice(&bytes[..line_end]).map_err(|_| foreign())?;
    let body = &bytes[line_end + 1..];
    if header.format != FORMAT_NAME {
        return Err(foreign());
    }
    if !(1..=FORMAT_VERSION).contains(&header.version) {
        return Err(unreadable(format!(
            "its format is version {}, and this library reads 1 to {FORMAT_VERSION}; \
             use the library that wrote it, or fit the model again",
            header.version
        )));
    }
    if header.kind != kind {
        return Err(unreadable(format!(
            "it holds a {:?} model, not a {kind:?} one; load it as the type that saved it",
            header.kind
        )));
    }
    if header.crc32 != crc32fast::hash(body) {
        return Err(unreadable("it is damaged or cut short; restore it, or fit the model again"));
    }
    Ok(body)
}

/// The contents of the file at `path`.
pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|source| Error::Io { path: path.into(), source })
}

/// Lets `write` fill a new file beside `path`, and then renames that file to `path`.
pub(crate) fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let attempt = || {
        let folder = path.parent().unwrap_or(Path::new("."));
        let draft = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
        let mut writer = BufWriter::new(draft.as_file());
        write(&mut writer)?;
        writer.into_inner()?.sync_all()?;
        draft.persist(path)?;
        Ok(())
    };
    attempt().map_err(|source| Error::Io { path: path.into(), source })
}

/// Stores a `Mat` field, given `#[serde(with = "crate::save::matrix")]`.
pub(crate) mod matrix {
    use faer::{Mat, MatRef};
    use serde::de::Error as _;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::Scalar;

    /// No values vouch for the longer side of an empty matrix, so it has this limit.
    const LONGEST_EMPTY_SIDE: usize = 1 << 20;

    /// The values run down the columns, and a complex one takes two places.
    #[derive(Serialize, Deserialize)]
    struct Stored {
        rows: usize,
        columns: usize,
        values: Vec<f64>,
    }

    pub(crate) fn serialize<T: Scalar, S: Serializer>(
        matrix: &Mat<T>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        let columns = (0..matrix.ncols()).map(|column| matrix.col_as_slice(column));
        let values = columns.flat_map(bytemuck::cast_slice::<T, f64>).copied().collect();
        Stored { rows: matrix.nrows(), columns: matrix.ncols(), values }.serialize(serializer)
    }

    pub(crate) fn deserialize<'de, T: Scalar, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Mat<T>, D::Error> {
        let Stored { rows, columns, values } = Stored::deserialize(deserializer)?;
        let mismatch = || D::Error::custom("a matrix's values do not match its shape");
        let entries: &[T] = bytemuck::try_cast_slice(&values).map_err(|_| mismatch())?;
        let plausible = rows.max(columns) <= entries.len().max(LONGEST_EMPTY_SIDE);
        if !plausible || rows.checked_mul(columns) != Some(entries.len()) {
            return Err(mismatch());
        }
        Ok(MatRef::from_column_major_slice(entries, rows, columns).to_owned())
    }
}
