//! Parses the part of PromQL that the shop understands.

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::series::{Labels, NAME};

// Together these bound the recursion of parsing and evaluating.
const MAX_LENGTH: usize = 600;
const MAX_BRACKETS: usize = 32;

pub(super) enum Expr {
    Number(f64),
    Select(Vec<Matcher>),
    /// A counter's growth over `window` seconds, divided by `per`.
    Growth {
        matchers: Vec<Matcher>,
        window: f64,
        per: f64,
    },
    Aggregate {
        fold: fn(&[f64]) -> f64,
        by: Vec<String>,
        of: Box<Expr>,
    },
    Quantile(f64, Box<Expr>),
    Binary(fn(f64, f64) -> f64, Box<Expr>, Box<Expr>),
}

pub(super) struct Matcher {
    label: String,
    negated: bool,
    is_pattern: bool,
    text: String,
}

impl Matcher {
    pub(super) fn accepts(&self, labels: &Labels) -> bool {
        let value = labels.get(self.label.as_str()).copied().unwrap_or_default();
        let found = if self.is_pattern {
            self.text.split('|').any(|pattern| fits(pattern.as_bytes(), value.as_bytes()))
        } else {
            self.text == value
        };
        found != self.negated
    }
}

/// Whether the whole of `text` fits a pattern of plain bytes, `.`, `.*` and `.+`.
fn fits(mut pattern: &[u8], text: &[u8]) -> bool {
    // The lengths of the prefixes of `text` that the pattern so far can cover, in rising order.
    let mut ends = vec![0];
    while let (Some(&shortest), [byte, rest @ ..]) = (ends.first(), pattern) {
        if let [repeat @ (b'*' | b'+'), rest @ ..] = rest {
            ends = (shortest + usize::from(*repeat == b'+')..=text.len()).collect();
            pattern = rest;
        } else {
            ends.retain(|&end| text.get(end).is_some_and(|next| next == byte || *byte == b'.'));
            ends.iter_mut().for_each(|end| *end += 1);
            pattern = rest;
        }
    }
    ends.last() == Some(&text.len())
}

pub(super) fn parse(query: &str) -> Result<Expr> {
    ensure!(
        query.len() <= MAX_LENGTH && query.matches('(').count() <= MAX_BRACKETS,
        "the shop takes queries of up to {MAX_LENGTH} bytes and {MAX_BRACKETS} pairs of brackets"
    );
    let mut parser = Parser { rest: query };
    let expr = parser.sum()?;
    ensure!(parser.rest.trim().is_empty(), parser.unexpected());
    Ok(expr)
}

/// Seconds, from a number or a duration such as `5m`.
pub(super) fn seconds(text: &str) -> Result<f64> {
    let duration = || humantime::parse_duration(text).map(|duration| duration.as_secs_f64());
    let seconds = text.parse().or_else(|_| duration()).ok();
    seconds
        .filter(|seconds: &f64| seconds.is_finite() && *seconds > 0.0)
        .with_context(|| format!("cannot parse {text:?} to a positive duration"))
}

type Operator = (&'static str, fn(f64, f64) -> f64);

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn sum(&mut self) -> Result<Expr> {
        self.chain([("+", |a, b| a + b), ("-", |a, b| a - b)], Self::product)
    }

    fn product(&mut self) -> Result<Expr> {
        self.chain([("*", |a, b| a * b), ("/", |a, b| a / b)], Self::operand)
    }

    fn chain(
        &mut self,
        operators: [Operator; 2],
        operand: fn(&mut Self) -> Result<Expr>,
    ) -> Result<Expr> {
        let mut left = operand(self)?;
        while let Some((_, apply)) = operators.into_iter().find(|(sign, _)| self.eat(sign)) {
            left = Expr::Binary(apply, Box::new(left), Box::new(operand(self)?));
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Expr> {
        if self.sees("(") {
            return self.bracketed(Self::sum);
        }
        let word = self.word();
        if let Ok(number) = word.parse() {
            return Ok(Expr::Number(number));
        }
        match word {
            "sum" => self.aggregate(|values| values.iter().sum()),
            "avg" => self.aggregate(|values| values.iter().sum::<f64>() / values.len() as f64),
            "min" => self.aggregate(|values| values.iter().copied().fold(f64::NAN, f64::min)),
            "max" => self.aggregate(|values| values.iter().copied().fold(f64::NAN, f64::max)),
            "count" => self.aggregate(|values| values.len() as f64),
            "rate" | "increase" => self.bracketed(|parser| parser.growth(word == "rate")),
            "histogram_quantile" => self.bracketed(Self::quantile),
            _ if self.sees("(") => bail!("the shop has no function {word:?}"),
            _ => self.selector(word).map(Expr::Select),
        }
    }

    fn aggregate(&mut self, fold: fn(&[f64]) -> f64) -> Result<Expr> {
        let before = self.grouping()?;
        let of = Box::new(self.bracketed(Self::sum)?);
        let by = if before.is_empty() { self.grouping()? } else { before };
        Ok(Expr::Aggregate { fold, by, of })
    }

    fn grouping(&mut self) -> Result<Vec<String>> {
        if !self.eat("by") {
            return Ok(Vec::new());
        }
        self.expect("(")?;
        self.list(")", |parser| Ok(parser.word().to_owned()))
    }

    fn growth(&mut self, per_second: bool) -> Result<Expr> {
        let name = self.word();
        let matchers = self.selector(name)?;
        self.expect("[")?;
        let window = seconds(self.word())?;
        self.expect("]")?;
        Ok(Expr::Growth { matchers, window, per: if per_second { window } else { 1.0 } })
    }

    fn quantile(&mut self) -> Result<Expr> {
        let quantile = self.word().parse().ok().filter(|quantile| (0.0..=1.0).contains(quantile));
        let quantile = quantile.context("expected a quantile from 0 to 1")?;
        self.expect(",")?;
        Ok(Expr::Quantile(quantile, Box::new(self.sum()?)))
    }

    fn selector(&mut self, name: &str) -> Result<Vec<Matcher>> {
        let mut matchers = if self.eat("{") { self.list("}", Self::matcher)? } else { Vec::new() };
        if !name.is_empty() {
            matchers.push(Matcher {
                label: NAME.into(),
                negated: false,
                is_pattern: false,
                text: name.into(),
            });
        }
        ensure!(!matchers.is_empty(), self.unexpected());
        Ok(matchers)
    }

    fn matcher(&mut self) -> Result<Matcher> {
        let label = self.word().to_owned();
        let sign = self.one_of(&["=~", "!~", "!=", "="])?;
        let quote = self.one_of(&["\"", "'"])?;
        let (text, rest) = self.rest.split_once(quote).context("unterminated quoted string")?;
        self.rest = rest;
        let is_pattern = sign.ends_with('~');
        let plain = text.replace(".*", " ").replace(".+", " ");
        ensure!(
            !(is_pattern && plain.contains(|c| "*+?()[]{}^$\\".contains(c))),
            "the shop's patterns have only text, `.`, `.*`, `.+` and `|`"
        );
        Ok(Matcher { label, negated: sign.starts_with('!'), is_pattern, text: text.into() })
    }

    fn list<T>(&mut self, close: &'static str, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.sees(close) {
                self.expect(",")?;
            }
        }
        Ok(items)
    }

    fn bracketed(&mut self, inside: impl FnOnce(&mut Self) -> Result<Expr>) -> Result<Expr> {
        self.expect("(")?;
        let expr = inside(self)?;
        self.expect(")")?;
        Ok(expr)
    }

    /// A name, number or duration; empty if none comes next.
    fn word(&mut self) -> &'a str {
        let text = self.rest.trim_start();
        self.rest =
            text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_:.".contains(c));
        &text[..text.len() - self.rest.len()]
    }

    fn sees(&self, token: &str) -> bool {
        self.rest.trim_start().starts_with(token)
    }

    fn eat(&mut self, token: &str) -> bool {
        let after = self.rest.trim_start().strip_prefix(token);
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    fn one_of(&mut self, tokens: &[&'static str]) -> Result<&'static str> {
        tokens.iter().copied().find(|token| self.eat(token)).ok_or_else(|| self.unexpected())
    }

    fn expect(&mut self, token: &'static str) -> Result<()> {
        self.one_of(&[token]).map(drop)
    }

    fn unexpected(&self) -> anyhow::Error {
        match self.rest.trim() {
            "" => anyhow!("parse error: unexpected end of input"),
            rest => anyhow!("parse error, or PromQL that the shop lacks, at {rest:?}"),
        }
    }
}
