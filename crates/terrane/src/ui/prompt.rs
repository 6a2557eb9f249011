//! Questions, answered on a terminal or from a pipe.

use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use terrane_os::terminal::without_echo;
use terrane_render::Paint;

use super::Ui;

impl Ui {
    /// The line that the user answers with, or `None` at the end of input or after Ctrl-C.
    pub fn ask(&self, question: &str, explanation: &str) -> Option<String> {
        self.pose(question, explanation);
        let answer = self.read_answer();
        self.print("\n");
        answer
    }

    /// Like `ask`, but a terminal does not show the answer.
    pub fn ask_secret(&self, question: &str, explanation: &str) -> Option<String> {
        without_echo(|| self.ask(question, explanation))
    }

    /// Only the exact answer `yes` confirms.
    pub fn confirm(&self, question: &str, explanation: &str) -> bool {
        self.ask(question, explanation).is_some_and(|answer| answer == "yes")
    }

    fn pose(&self, question: &str, explanation: &str) {
        self.line(self.style().paint(Paint::Bold, question));
        for line in explanation.lines() {
            self.line(format_args!("  {line}"));
        }
        let gap = if explanation.is_empty() { "" } else { "\n" };
        self.print(&format!("{gap}  {} ", self.style().paint(Paint::Bold, "Enter a value:")));
        self.flush();
    }

    /// Reads on another thread, since a signal does not end a read.
    fn read_answer(&self) -> Option<String> {
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || {
            let mut line = String::new();
            if std::io::stdin().read_line(&mut line).is_ok_and(|length| length > 0) {
                let _ = sender.send(line.trim_start_matches('\u{feff}').trim_end().to_string());
            }
        });
        while !self.0.interrupted.load(Ordering::SeqCst) {
            match receiver.recv_timeout(Duration::from_millis(50)) {
                Err(RecvTimeoutError::Timeout) => {}
                answer => return answer.ok(),
            }
        }
        None
    }
}
