use futures::FutureExt;
use futures::future::join_all;
use tokio::time::sleep;

use super::*;

const fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

#[derive(Debug, PartialEq)]
enum End {
    Finished,
    TimedOut,
    TurnedAway(NoTurn, Duration),
}

async fn call(queue: &Arc<Queue>, caller: &str, after: Duration, run: u64, timeout: u64) -> End {
    sleep(after).await;
    let arrived = Instant::now();
    let deadline = arrived + millis(timeout);
    let _turn = match queue.enter(Some(caller.into()), deadline).await {
        Ok(turn) => turn,
        Err(why) => return End::TurnedAway(why, arrived.elapsed()),
    };
    if timeout_at(deadline, sleep(millis(run))).await.is_err() {
        return End::TimedOut;
    }
    queue.note_run(millis(run));
    End::Finished
}

#[tokio::test(start_paused = true)]
async fn most_of_the_capacity_succeeds_under_any_overload() {
    for (capacity, run, timeout) in [(1, 600, 1000), (4, 100, 1000), (8, 2000, 30_000)] {
        for tenths in [12, 15, 20, 30, 50] {
            let queue = Queue::new(capacity);
            let possible = 100 * capacity as u32;
            let gap = millis(run) * 10 / (tenths * capacity as u32);
            let calls =
                (0..possible * tenths / 10).map(|n| call(&queue, "", gap * n, run, timeout));
            let ends = join_all(calls).await;
            let finished = ends.iter().filter(|end| **end == End::Finished).count();
            assert!(finished as u32 >= possible * 8 / 10, "{finished} at {tenths} tenths");
            assert!(!ends.contains(&End::TimedOut));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_cannot_make_it_is_told_at_once() {
    let queue = Queue::new(1);
    queue.note_run(millis(1000));
    let ends = join_all((0..100).map(|_| call(&queue, "", Duration::ZERO, 1000, 10_000))).await;
    assert!(ends[..9].iter().all(|end| *end == End::Finished), "{ends:?}");
    assert!(ends[10..].iter().all(|end| *end == End::TurnedAway(NoTurn::TooLate, Duration::ZERO)));
}

#[tokio::test(start_paused = true)]
async fn a_flood_takes_nothing_from_another_caller() {
    let queue = Queue::new(2);
    let flood = join_all((0..3000).map(|_| call(&queue, "flood", Duration::ZERO, 10, 30_000)));
    let quiet = async {
        let started = Instant::now();
        (
            join_all((0..32).map(|_| call(&queue, "quiet", millis(1), 10, 30_000))).await,
            started.elapsed(),
        )
    };
    let (flood, (quiet, took)) = tokio::join!(flood, quiet);
    assert!(quiet.iter().all(|end| *end == End::Finished) && took <= millis(340), "{took:?}");
    assert!(flood.iter().any(|end| matches!(end, End::TurnedAway(NoTurn::Full, _))));
}

#[tokio::test(start_paused = true)]
async fn a_call_that_leaves_keeps_no_turn_and_a_returning_one_goes_first() {
    let (queue, deadline) = (Queue::new(1), Instant::now() + millis(1000));
    let running = queue.try_enter().unwrap();
    assert!(queue.enter(None, deadline).now_or_never().is_none());
    let (mut queued, mut returning) =
        (queue.enter(None, deadline).boxed(), queue.reenter().boxed());
    assert!((&mut queued).now_or_never().is_none() && (&mut returning).now_or_never().is_none());
    drop(running);
    let turn = returning.now_or_never().flatten().expect("it goes first");
    drop((turn, queued));
    assert!(queue.try_enter().is_some());
}
