//! Statements typed at a prompt.

use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::tokenizer::{Token, Tokenizer};
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

use crate::Result;
use crate::session::Session;

pub async fn run(mut session: Session) -> Result<()> {
    println!("End a statement with ';'. Ctrl-C stops it, and Ctrl-D leaves.");
    let (mut editor, mut typed) = (DefaultEditor::new()?, String::new());
    loop {
        match editor.readline(if typed.is_empty() { "sql> " } else { "...> " }) {
            Ok(line) if typed.is_empty() && line.trim().is_empty() => {}
            Ok(line) if typed.is_empty() && matches!(line.trim_end_matches([';', ' ']), "quit" | "exit" | "\\q") => {
                break;
            }
            Ok(line) => typed.extend([&line, "\n"]),
            Err(ReadlineError::Interrupted) => typed.clear(),
            Err(ReadlineError::Eof) => break,
            Err(error) => return Err(error.into()),
        }
        if is_complete(&typed) {
            editor.add_history_entry(typed.trim_end())?;
            if let Err(error) = session.run(&std::mem::take(&mut typed)).await {
                eprintln!("{error}");
            }
        }
    }
    Ok(())
}

/// Whether it ends with a semicolon that is in no string or comment.
fn is_complete(typed: &str) -> bool {
    match Tokenizer::new(&GenericDialect, typed).tokenize() {
        Ok(tokens) => tokens.iter().rfind(|token| !matches!(token, Token::Whitespace(_))) == Some(&Token::SemiColon),
        // An open quote or comment may be closed on a later line. Any other fault is for the parser to report.
        Err(error) => !["Unterminated", "EOF"].iter().any(|open| error.message.contains(open)),
    }
}
