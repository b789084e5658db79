//! Growing pauses between attempts at a service that is failing.

use std::time::Duration;

const FIRST: Duration = Duration::from_millis(250);
const LONGEST: Duration = Duration::from_secs(30);

/// The pause after this many failures in a row, counted from 1.
pub fn pause_after(failures: u32) -> Duration {
    FIRST.saturating_mul(2u32.saturating_pow(failures.saturating_sub(1))).min(LONGEST)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_up_to_a_ceiling() {
        let pauses = [1, 2, 3, 8, u32::MAX].map(|failures| pause_after(failures).as_millis());
        assert_eq!(pauses, [250, 500, 1000, 30_000, 30_000]);
    }
}
