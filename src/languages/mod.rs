//! All that aprt knows of each language. A folder submits that to the stages, which name none of them.

mod c;
mod go;
mod java;
mod javascript;
mod python;
mod rust;
