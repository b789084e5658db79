//! The model's turn: prompt, history and providers.
