//! Commands with `{placeholders}`, run without a shell.

use std::fmt;
use std::process::Command;

use crate::BridgeError;

const SHELL_OPERATORS: [&str; 8] = ["|", "<", ">", ">>", "&&", "||", ";", "2>&1"];

/// A command that is split into arguments once, with a shell's quoting, before any value is put in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Template {
    written: String,
    program: String,
    arguments: Vec<String>,
}

impl Template {
    /// Splits `command`, in which only the placeholders in `names` may stand.
    ///
    /// `{text}` must be an argument of its own, or follow `option=`, so that it cannot become part of a script.
    pub fn new(command: &str, names: &[&str]) -> Result<Self, BridgeError> {
        let refuse = |reason: String| BridgeError::Template { command: command.into(), reason };
        let words = shlex::split(command).ok_or_else(|| refuse("a quotation mark is not closed".into()))?;
        let Some((program, arguments)) = words.split_first().filter(|(program, _)| !program.contains('{'))
        else {
            return Err(refuse("it must start with a program".into()));
        };
        for argument in arguments {
            if SHELL_OPERATORS.contains(&argument.as_str()) {
                return Err(refuse(format!(
                    "no shell runs it, so {argument} means nothing: put that in a script"
                )));
            }
            if let Some(unknown) = placeholders(argument).find(|name| !names.contains(name)) {
                return Err(refuse(format!(
                    "{{{unknown}}} is not one of its placeholders ({})",
                    names.join(", ")
                )));
            }
            if let Some((before, after)) = argument.split_once("{text}") {
                let option = before.strip_suffix('=').is_some_and(|name| name.chars().all(is_name_letter));
                if !(after.is_empty() && (before.is_empty() || option)) {
                    return Err(refuse("{text} must be a whole argument, or follow option=".into()));
                }
            }
        }
        Ok(Self { written: command.into(), program: program.clone(), arguments: arguments.to_vec() })
    }

    /// The program's name.
    pub fn program(&self) -> &str {
        &self.program
    }

    /// Whether it has the placeholder `name`.
    pub fn uses(&self, name: &str) -> bool {
        self.arguments.iter().flat_map(|argument| placeholders(argument)).any(|found| found == name)
    }

    /// The command with each `(name, value)` put in. Values are not searched for placeholders, and a text that
    /// might pass for an option gets a space before it.
    pub fn command(&self, values: &[(&str, &str)]) -> Command {
        let mut command = Command::new(&self.program);
        for argument in &self.arguments {
            let mut pieces = argument.split('{');
            let mut filled = String::from(pieces.next().unwrap_or_default());
            for piece in pieces {
                let found = piece.split_once('}').and_then(|(name, rest)| {
                    values.iter().find(|value| value.0 == name).map(|&(name, value)| (name, value, rest))
                });
                match found {
                    Some(("text", text, rest)) if !text.starts_with(char::is_alphanumeric) => {
                        filled.extend([" ", text, rest])
                    }
                    Some((_, value, rest)) => filled.extend([value, rest]),
                    None => filled.extend(["{", piece]),
                }
            }
            command.arg(filled);
        }
        command
    }
}

impl fmt::Display for Template {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.written)
    }
}

fn is_name_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '-' | '_')
}

/// Braces around anything but a lower-case word, as in JSON, are ordinary text.
fn placeholders(argument: &str) -> impl Iterator<Item = &str> {
    let names = argument.split('{').skip(1).filter_map(|piece| Some(piece.split_once('}')?.0));
    names.filter(|name| !name.is_empty() && name.chars().all(|letter| letter.is_ascii_lowercase()))
}
