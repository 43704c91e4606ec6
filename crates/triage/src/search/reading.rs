//! Tells an expression from pasted text, which is full of `not`, `or`, quotes and brackets that mean nothing.
//!
//! The reading depends on the search alone, never on the messages. Where it is in doubt it prefers text, which at
//! worst matches too little: a plan made from `not found` must not hold every message without the word "found".

use super::lexer::{Kind, Token};

#[derive(PartialEq)]
pub enum Reading {
    Text,
    Expression,
    /// A sentence with something like `reason=declined` in it, which may have been pasted or typed.
    Either,
}

/// Also turns each `not` that is part of a sentence into a word.
pub fn read(tokens: &mut [Token]) -> Reading {
    for index in 0..tokens.len() {
        if tokens[index].kind == Kind::Not && !is_negation(tokens, index) {
            tokens[index].kind = Kind::Word;
        }
    }
    let tokens = &*tokens;
    let any_pair = |test: fn(&Token, &Token) -> bool| tokens.windows(2).any(|pair| test(&pair[0], &pair[1]));
    let first_operand = tokens.iter().find(|token| !matches!(token.kind, Kind::Open | Kind::Not));

    let is_surely_expression = first_operand.is_some_and(|token| matches!(token.kind, Kind::Quoted(_)))
        || tokens.iter().any(|token| is_comparison(token) && token.text.starts_with(['$', '#']))
        || (tokens.len() > 1 && tokens.iter().any(|token| is_operator(token) && is_capitals(token)))
        || any_pair(|left, right| is_operator(left) && is_comparison(right))
        || any_pair(|left, right| is_comparison(left) && is_operator(right));
    let is_sentence = tokens.iter().filter(|token| token.kind == Kind::Word).count() > 1;
    match (is_surely_expression, tokens.iter().any(is_comparison)) {
        (false, true) if is_sentence => Reading::Either,
        (false, false) if !is_word_list(tokens) => Reading::Text,
        _ => Reading::Expression,
    }
}

fn is_comparison(token: &Token) -> bool {
    matches!(token.kind, Kind::Comparison(_))
}

fn is_operator(token: &Token) -> bool {
    matches!(token.kind, Kind::And | Kind::Or | Kind::Not)
}

fn is_capitals(token: &Token) -> bool {
    token.text.bytes().all(|byte| byte.is_ascii_uppercase())
}

fn is_negation(tokens: &[Token], index: usize) -> bool {
    let previous = index.checked_sub(1).map(|before| &tokens[before].kind);
    let follows_operator = matches!(previous, Some(Kind::And | Kind::Or | Kind::Not));
    match tokens[index..].iter().find(|token| token.kind != Kind::Not) {
        Some(next) if matches!(next.kind, Kind::Comparison(_) | Kind::Quoted(_) | Kind::Open) => true,
        // `404 NOT FOUND`, `NOT NULL constraint failed`.
        Some(next) if is_capitals(&tokens[index]) => follows_operator || !(is_capitals(next) && next.text.len() > 3),
        _ => follows_operator,
    }
}

/// Single words or quotes with `and` or `or` between each two, as in `timeout or refused`.
fn is_word_list(tokens: &[Token]) -> bool {
    let (mut wants_operand, mut depth) = (true, 0);
    for token in tokens {
        match (&token.kind, wants_operand) {
            (Kind::Word | Kind::Quoted(Ok(_)), true) | (Kind::And | Kind::Or, false) => wants_operand ^= true,
            (Kind::Not, true) => {}
            (Kind::Open, true) => depth += 1,
            (Kind::Close, false) if depth > 0 => depth -= 1,
            _ => return false,
        }
    }
    !wants_operand && depth == 0 && tokens.iter().any(|token| matches!(token.kind, Kind::And | Kind::Or))
}
