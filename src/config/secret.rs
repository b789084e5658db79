//! A credential that cannot be printed by accident.

use std::fmt;

#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    pub fn new(value: impl Into<String>) -> Self {
        Self(value.into())
    }

    /// `bytes` random bytes, in hexadecimal.
    pub fn random(bytes: usize) -> Self {
        let mut random = vec![0; bytes];
        getrandom::fill(&mut random).expect("the kernel supplies random bytes");
        Self(random.iter().map(|byte| format!("{byte:02x}")).collect())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    /// Compares in a time that does not depend on where the two differ.
    pub fn matches(&self, guess: &str) -> bool {
        let difference = self.0.bytes().zip(guess.bytes()).fold(0, |sum, (a, b)| sum | (a ^ b));
        std::hint::black_box(difference) == 0 && self.0.len() == guess.len()
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("[secret]")
    }
}
