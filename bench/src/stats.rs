//! Repeated timings, and their summaries.

use std::time::{Duration, Instant};

use anyhow::Result;

/// At least one figure, in rising order.
#[derive(Clone)]
pub struct Samples(Vec<f64>);

impl Samples {
    pub fn new(mut figures: Vec<f64>) -> Option<Self> {
        figures.sort_by(f64::total_cmp);
        (!figures.is_empty()).then_some(Self(figures))
    }

    /// Takes samples until `time` has passed.
    pub fn gather(time: Duration, mut sample: impl FnMut() -> Result<f64>) -> Result<Self> {
        let started = Instant::now();
        let mut figures = vec![sample()?];
        while started.elapsed() < time {
            figures.push(sample()?);
        }
        Ok(Self::new(figures).expect("one was taken"))
    }

    /// Interpolates between neighbours; 0 is the least and 100 the greatest.
    pub fn percentile(&self, percent: f64) -> f64 {
        let rank = (self.0.len() - 1) as f64 * percent / 100.0;
        let (below, above) = (self.0[rank.floor() as usize], self.0[rank.ceil() as usize]);
        below + (above - below) * rank.fract()
    }

    pub fn median(&self) -> f64 {
        self.percentile(50.0)
    }

    pub fn range(&self) -> (f64, f64) {
        (self.percentile(0.0), self.percentile(100.0))
    }
}

/// How many milliseconds `job` takes.
pub fn millis<T>(job: impl FnOnce() -> Result<T>) -> Result<f64> {
    let started = Instant::now();
    job()?;
    Ok(millis_since(started))
}

pub fn millis_since(started: Instant) -> f64 {
    started.elapsed().as_secs_f64() * 1e3
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_even_count_has_its_median_between_the_middle_two() {
        let samples = Samples::new(vec![9.0, 1.0, 4.0, 2.0]).unwrap();
        assert_eq!(samples.median(), 3.0);
        assert_eq!(samples.range(), (1.0, 9.0));
    }
}
