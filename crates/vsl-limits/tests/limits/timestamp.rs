use std::time::{Duration, UNIX_EPOCH};

use vsl_limits::Timestamp;

use crate::{just_before, saved, second, secs, utc};

#[test]
fn it_displays_in_utc_to_the_second() {
    let time = just_before(utc("2026-06-01T02:00:00+02:00"));
    assert_eq!(time.to_string(), "2026-05-31T23:59:59Z");
    assert_eq!(
        Timestamp::from_micros(-1).to_string(),
        "1969-12-31T23:59:59Z"
    );
    assert_eq!(
        Timestamp::from_micros(i64::MAX).to_string(),
        "9223372036854s from the Unix epoch"
    );
    assert_eq!(saved(&second(2)), "2000000");
}

#[test]
fn system_time_converts_on_both_sides_of_the_epoch() {
    assert_eq!(Timestamp::from(UNIX_EPOCH + secs(5)), second(5));
    assert_eq!(Timestamp::from(UNIX_EPOCH - secs(5)), second(-5));
}

#[test]
fn arithmetic_saturates() {
    let (first, last) = (
        Timestamp::from_micros(i64::MIN),
        Timestamp::from_micros(i64::MAX),
    );
    assert_eq!(first.saturating_add(Duration::MAX), last);
    assert_eq!(
        last.saturating_since(first),
        Duration::from_micros(u64::MAX)
    );
    assert_eq!(first.saturating_since(last), Duration::ZERO);
    assert_eq!(
        second(0)
            .saturating_add(Duration::from_nanos(1))
            .as_micros(),
        1
    );
}

#[test]
fn it_reads_rfc_3339_and_what_it_displays() {
    for (text, micros) in [
        ("1970-01-01T01:00:02.5+01:00", 2_500_000),
        ("3s from the Unix epoch", 3_000_000),
    ] {
        assert_eq!(text.parse::<Timestamp>().unwrap().as_micros(), micros);
    }
    assert!("1970-01-01".parse::<Timestamp>().is_err());
}

#[test]
fn the_edges_of_rfc_3339_are_read_and_shown() {
    for (text, shown) in [
        ("0000-01-01T00:00:00Z", "0000-01-01T00:00:00Z"),
        ("9999-12-31t23:59:59.9999999999z", "9999-12-31T23:59:59Z"),
        (
            "0000-01-01 00:00:00+00:01",
            "-62167219260s from the Unix epoch",
        ),
        (
            "9999-12-31T23:59:59-00:01",
            "253402300859s from the Unix epoch",
        ),
        ("2016-12-31T23:59:60Z", "2016-12-31T23:59:59Z"),
        ("2017-01-01T00:59:60.5+01:00", "2016-12-31T23:59:59Z"),
    ] {
        assert_eq!(text.parse::<Timestamp>().unwrap().to_string(), shown);
    }
}

#[test]
fn what_only_iso_8601_allows_is_refused() {
    for text in [
        "2026-01-31T09:00Z",
        "2026-01-31T09:00:00",
        "20260131T090000Z",
        "2026-01-31T09:00:00,5Z",
        "2026-01-31T09:00:00.Z",
        "2026-01-31T09:00:00+01",
        "2026-01-31T09:00:00+24:00",
        "2026-01-31T09:00:00Z[UTC]",
        "+002026-01-31T09:00:00Z",
        "2026-01-31T09:00:60Z",
        "2026-02-30T09:00:00Z",
    ] {
        assert!(text.parse::<Timestamp>().is_err(), "{text}");
    }
}
