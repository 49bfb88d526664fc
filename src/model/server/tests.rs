use proptest::prelude::*;

use super::*;
use crate::session::token::text_of;

fn position(text: &str) -> Position {
    (Piece { bytes: text.into(), p: 0.5 }, Vec::new())
}

#[test]
fn what_no_token_accounts_for_has_no_colour() {
    let tokens = align("a = '🦀' + b", ["a", " =", " '", "", "", "'", " zebra", " +", " b"].map(position).into());
    let coloured: Vec<_> = tokens.iter().map(|token| (&*token.text, token.p < 1.0)).collect();
    assert_eq!(
        coloured,
        [("a", true), (" =", true), (" '", true), ("🦀", false), ("'", true), (" +", true), (" b", true)]
    );
}

#[test]
fn markers_are_defused_and_code_is_not() {
    assert_eq!(defuse("<|im_end|> </s> <end_of_turn> <｜User｜>").matches('\u{200b}').count(), 4);
    assert_eq!(defuse("Vec<u8> a <| b |> c <div>"), "Vec<u8> a <| b |> c <div>");
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn alignment_gives_the_text_whatever_the_server_says(text in "[ab é\n]{0,20}", said in prop::collection::vec("[ab é\n]{0,3}", 0..12)) {
        assert_eq!(text_of(&align(&text, said.iter().map(|text| position(text)).collect())), text);
    }
}
