use std::time::Duration;

use futures::future::join_all;
use tokio::time::{Instant, sleep};

use super::*;

/// A call that grows by `step` bytes each millisecond. True if it got them all.
async fn grow(account: &Arc<Account>, step: u64, steps: u64) -> bool {
    let (mut held, precedence) = (account.charge(0), Precedence::default());
    for done in 1..=steps {
        if !held.grow_to(done * step, &precedence).await {
            return false;
        }
        assert!(account.ledger.used.load(SeqCst) <= account.share());
        assert!(account.budget.used() <= 2 * account.share());
        sleep(Duration::from_millis(1)).await;
    }
    true
}

#[tokio::test(start_paused = true)]
async fn calls_that_grow_together_all_finish_and_give_everything_back() {
    let budget = Budget::new(1024);
    let accounts: Vec<_> = (0..6).map(|_| Account::new(&budget)).collect();
    let calls = accounts.iter().flat_map(|account| (0..64).map(|_| grow(account, 8, 32)));
    assert!(join_all(calls).await.into_iter().all(|finished| finished));
    assert_eq!(budget.used(), 0);
    assert_eq!(budget.ledger.stalled.load(SeqCst), 0);
}

#[tokio::test(start_paused = true)]
async fn a_quiet_component_does_not_wait_beside_busy_ones() {
    let budget = Budget::new(1024);
    let busy: Vec<_> = (0..4).map(|_| Account::new(&budget)).collect();
    let flood = join_all(busy.iter().flat_map(|it| (0..64).map(|_| grow(it, 10, 2))));
    let quiet = async {
        let started = Instant::now();
        assert!(grow(&Account::new(&budget), 40, 1).await);
        started.elapsed()
    };
    assert_eq!(tokio::join!(biased; flood, quiet).1, Duration::from_millis(1));
}

#[tokio::test(start_paused = true)]
async fn what_waiting_cannot_give_is_refused() {
    let account = Account::new(&Budget::new(1024));
    assert!(!grow(&account, 513, 1).await);
    let finished = join_all((0..4).map(|_| grow(&account, 50, 10))).await;
    assert!(finished.contains(&true) && finished.contains(&false));
}

#[tokio::test(start_paused = true)]
async fn an_unwritten_result_holds_up_the_next_call() {
    let account = Account::new(&Budget::new(1024));
    let (result, started) = (account.charge(500), Instant::now());
    let written = async {
        sleep(Duration::from_secs(1)).await;
        drop(result);
    };
    assert!(tokio::join!(grow(&account, 100, 1), written).0);
    assert!(started.elapsed() > Duration::from_secs(1));
}

#[test]
fn waiting_inputs_get_a_quarter_of_the_share() {
    let account = Account::new(&Budget::new(1024));
    let first = account.charge_input(200).expect("one alone fits");
    assert!(account.charge_input(1).is_none());
    drop(first);
    let held = [account.charge_input(64), account.charge_input(64), account.charge_input(1)];
    assert_eq!(held.each_ref().map(Option::is_some), [true, true, false]);
}
