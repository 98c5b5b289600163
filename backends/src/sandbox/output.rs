//! Keeping the start and the end of an output of any length.

use std::io::{self, Write};

use encoding_rs::UTF_8;

pub(super) struct Output {
    half: usize,
    head: Vec<u8>,
    tail: Vec<u8>,
    total: u64,
}

impl Output {
    pub fn new(max_bytes: usize) -> Self {
        Self { half: max_bytes / 2, head: Vec::new(), tail: Vec::new(), total: 0 }
    }

    /// The text, and how many bytes it leaves out.
    pub fn finish(mut self) -> (String, u64) {
        self.trim();
        let omitted = self.total - (self.head.len() + self.tail.len()) as u64;
        let mark = if omitted == 0 {
            String::new()
        } else {
            format!("\n[{omitted} bytes are left out here.]\n")
        };
        let bytes = [&self.head, mark.as_bytes(), &self.tail].concat();
        (UTF_8.decode_with_bom_removal(&bytes).0.into_owned(), omitted)
    }

    fn trim(&mut self) {
        self.tail.drain(..self.tail.len().saturating_sub(self.half));
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (head, tail) = bytes.split_at(bytes.len().min(self.half - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend_from_slice(tail);
        if self.tail.len() / 2 > self.half {
            self.trim();
        }
        self.total += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_middle_is_left_out() {
        let kept = |text: &str| {
            let mut output = Output::new(6);
            text.bytes().for_each(|byte| output.write_all(&[byte]).unwrap());
            output.finish()
        };
        assert_eq!(kept("abédf"), ("abédf".into(), 0));
        assert_eq!(
            kept("abcdefghijklmnop"),
            ("abc\n[10 bytes are left out here.]\nnop".into(), 10)
        );
    }
}
