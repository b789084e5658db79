//! How much a deletion would remove, from a short walk that runs nothing.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::guard::{Deletion, wildcard};

const TIME_LIMIT: Duration = Duration::from_millis(1500);
/// Bounds the memory for paths that are waiting their turn.
const MAX_PENDING: usize = 20_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stakes {
    /// Everything but folders. A link counts as itself, not as what it points to.
    pub files: u64,
    pub bytes: u64,
    /// If not, the figures are lower bounds.
    pub complete: bool,
}

/// `None` if nothing can be said, as when the paths are known only when the command runs.
pub fn measure(deletions: &[Deletion]) -> Option<Stakes> {
    measure_until(deletions, Instant::now() + TIME_LIMIT)
}

fn measure_until(deletions: &[Deletion], deadline: Instant) -> Option<Stakes> {
    let mut walk = Walk { stakes: Stakes { files: 0, bytes: 0, complete: true }, deadline };
    let (mut trees, mut files) = (BTreeSet::new(), BTreeSet::new());
    for deletion in deletions {
        match deletion {
            Deletion::Path { path, has_wildcards, recursive } => {
                let found = if *has_wildcards { walk.expand(path) } else { vec![path.into()] };
                if *recursive { &mut trees } else { &mut files }.extend(found);
            }
            Deletion::Unknown => walk.stakes.complete = false,
        }
        if trees.len() + files.len() > MAX_PENDING {
            walk.stakes.complete = false;
            break;
        }
    }
    for path in trees.union(&files) {
        if !path.ancestors().skip(1).any(|folder| trees.contains(folder)) {
            walk.count(path, trees.contains(path));
        }
    }
    let stakes = walk.stakes;
    (!deletions.is_empty() && (stakes.complete || stakes.files > 0)).then_some(stakes)
}

struct Walk {
    stakes: Stakes,
    deadline: Instant,
}

impl Walk {
    fn has_room(&mut self, pending: usize) -> bool {
        let has_room = pending < MAX_PENDING && Instant::now() < self.deadline;
        self.stakes.complete &= has_room;
        has_room
    }

    /// What is missing is not at stake; what cannot be read may be.
    fn found<T>(&mut self, result: io::Result<T>) -> Option<T> {
        let is_missing = |error: &io::Error| {
            matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
        };
        self.stakes.complete &= result.as_ref().err().is_none_or(is_missing);
        result.ok()
    }

    fn expand(&mut self, pattern: &str) -> Vec<PathBuf> {
        let mut paths = vec![PathBuf::from("/")];
        // A final empty part adds the slash that keeps folders only.
        for part in pattern.split('/').skip(1) {
            if !wildcard::is_pattern(part) {
                paths.iter_mut().for_each(|path| path.push(part));
                continue;
            }
            for folder in std::mem::take(&mut paths) {
                for entry in self.found(fs::read_dir(folder)).into_iter().flatten().flatten() {
                    if !self.has_room(paths.len()) {
                        break;
                    }
                    if wildcard::matches_name(part, &entry.file_name().to_string_lossy()) {
                        paths.push(entry.path());
                    }
                }
            }
        }
        paths
    }

    fn count(&mut self, path: &Path, recursive: bool) {
        if !self.has_room(0) || !self.add(fs::symlink_metadata(path)) || !recursive {
            return;
        }
        let mut folders = vec![path.to_owned()];
        while let Some(folder) = folders.pop() {
            // Their files hold no data, and /proc/kcore claims terabytes.
            if folder == Path::new("/proc") || folder == Path::new("/sys") {
                continue;
            }
            for entry in self.found(fs::read_dir(folder)).into_iter().flatten().flatten() {
                if !self.has_room(0) {
                    return;
                }
                if self.add(entry.metadata()) && self.has_room(folders.len()) {
                    folders.push(entry.path());
                }
            }
        }
    }

    /// Counts a file. Returns whether it is a folder instead.
    fn add(&mut self, metadata: io::Result<fs::Metadata>) -> bool {
        let Some(metadata) = self.found(metadata) else { return false };
        if !metadata.is_dir() {
            self.stakes.files += 1;
            self.stakes.bytes = self.stakes.bytes.saturating_add(metadata.len());
        }
        metadata.is_dir()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Four files of 1, 10, 100 and 1,000 bytes, and a link of one byte to `/`.
    fn tree() -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir_all(root.path().join("d/e")).unwrap();
        for (name, size) in [("a.log", 1), (".b.log", 10), ("d/c.log", 100), ("d/e/f", 1000)] {
            fs::write(root.path().join(name), vec![0; size]).unwrap();
        }
        std::os::unix::fs::symlink("/", root.path().join("d/link")).unwrap();
        root
    }

    fn deletion(root: &Path, path: &str, recursive: bool) -> Deletion {
        let has_wildcards = path.contains('*');
        Deletion::Path { path: format!("{}/{path}", root.display()), has_wildcards, recursive }
    }

    fn unhurried(deletions: &[Deletion]) -> Option<Stakes> {
        measure_until(deletions, Instant::now() + Duration::from_secs(600))
    }

    #[test]
    fn counts_what_rm_would_delete() {
        let root = tree();
        for (paths, recursive, files, bytes) in [
            (&["d"][..], true, 3, 1101),
            (&["d", "d/e", "d/", "d/c.log"], true, 3, 1101),
            (&["d/link"], true, 1, 1),
            (&["d"], false, 0, 0),
            (&["*"], false, 1, 1),
            (&["*"], true, 4, 1102),
            (&["*/"], true, 3, 1101),
            (&["*/*.log", ".*"], false, 2, 110),
            (&["missing", "missing/*"], true, 0, 0),
        ] {
            let deletions: Vec<_> =
                paths.iter().map(|path| deletion(root.path(), path, recursive)).collect();
            assert_eq!(
                unhurried(&deletions),
                Some(Stakes { files, bytes, complete: true }),
                "{paths:?}"
            );
        }
    }

    #[test]
    fn claims_no_more_than_it_saw() {
        let root = tree();
        let known = deletion(root.path(), "a.log", false);
        assert_eq!(measure(&[]), None);
        assert_eq!(measure(&[Deletion::Unknown]), None);
        assert_eq!(measure_until(std::slice::from_ref(&known), Instant::now()), None);
        let partly = Stakes { files: 1, bytes: 1, complete: false };
        assert_eq!(unhurried(&[known, Deletion::Unknown]), Some(partly));
    }
}
