//! What the file system says of a file, on any platform.

use std::fs::{Metadata, Permissions};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

/// Size, and nanoseconds from 1970 to the last change.
#[derive(Clone, Copy, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct Stamp(u64, u64);

impl Stamp {
    pub fn new(size: u64, since_1970: Duration) -> Self {
        Stamp(size, since_1970.as_nanos() as u64)
    }

    pub fn of(file: &Metadata) -> Self {
        // Unlike the modification time, this one cannot be set back, and it changes with the mode.
        #[cfg(unix)]
        let time = {
            use std::os::unix::fs::MetadataExt;
            Some(Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec() as u32))
        };
        #[cfg(not(unix))]
        let time = file.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        Stamp::new(file.len(), time.unwrap_or_default())
    }

    pub fn time(self) -> SystemTime {
        UNIX_EPOCH + Duration::from_nanos(self.1)
    }
}

#[cfg(unix)]
pub fn mode(file: &Metadata) -> Option<u32> {
    Some(std::os::unix::fs::MetadataExt::mode(file) & 0o777)
}

#[cfg(unix)]
pub fn permissions(mode: u32) -> Option<Permissions> {
    Some(std::os::unix::fs::PermissionsExt::from_mode(mode & 0o777))
}

#[cfg(not(unix))]
pub fn mode(_: &Metadata) -> Option<u32> {
    None
}

#[cfg(not(unix))]
pub fn permissions(_: u32) -> Option<Permissions> {
    None
}
