//! Themes: TOML files of dotted scopes, with a palette and `inherits`.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use ratatui::style::{Color, Modifier, Style};
use toml::{Table, Value};

use crate::error::OrRefuse;
use crate::{embedded, paths};

macro_rules! themes {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../themes/", $name, ".toml")))),*] };
}

pub const BUILT_IN: [(&str, &str); 5] = themes!("dark", "light", "high-contrast", "colour-blind", "mono");

pub const HIGH_DOUBT: f32 = 0.95;

pub struct Theme(HashMap<String, Style>);

impl Theme {
    pub fn load(name: &str, true_colour: bool) -> Result<Self> {
        let load = || {
            let mut scopes = table(name, &mut Vec::new())?;
            let palette = scopes.remove("palette");
            let colour = |value: &Value| {
                let name = value.as_str().context("a colour is a string")?;
                let written = palette.as_ref().and_then(|palette| palette.get(name)?.as_str()).unwrap_or(name);
                match written.parse().ok().with_context(|| format!("`{written}` is not a colour"))? {
                    Color::Rgb(red, green, blue) if !true_colour => {
                        Ok(Color::Indexed(nearest_of_256([red, green, blue])))
                    }
                    colour => Ok(colour),
                }
            };
            scopes
                .iter()
                .map(|(scope, value)| Ok((scope.clone(), style(value, colour).context(scope.clone())?)))
                .collect::<Result<_>>()
        };
        let names = BUILT_IN.map(|(name, _)| name).join(", ");
        load().map(Theme).or_refuse(
            format!("cannot use the theme {name}"),
            format!("choose one of {names}, or correct its file in {}", paths::config().join("themes").display()),
        )
    }

    pub fn get(&self, scope: &str) -> Style {
        let mut scopes = std::iter::successors(Some(scope), |scope| Some(scope.rsplit_once('.')?.0));
        scopes.find_map(|scope| self.0.get(scope).copied()).unwrap_or_default()
    }

    pub fn doubt(&self, doubt: f32) -> Style {
        // Real code is full of tokens that the model would have written half the time.
        match doubt {
            HIGH_DOUBT.. => self.get("doubt.high"),
            0.8.. => self.get("doubt.medium"),
            0.5.. => self.get("doubt.low"),
            _ => Style::default(),
        }
    }
}

/// A user's file may inherit from the built-in theme that it overrides.
fn table(name: &str, seen: &mut Vec<String>) -> Result<Table> {
    let own = embedded::read_optional(&paths::config().join(format!("themes/{name}.toml")))?
        .filter(|_| !seen.iter().any(|known| known == name));
    ensure!(seen.len() < 16, "it inherits from itself");
    seen.push(name.into());
    let built_in = || BUILT_IN.iter().find(|(known, _)| *known == name).map(|(_, text)| (*text).to_owned());
    let mut own: Table = own.or_else(built_in).with_context(|| format!("there is no theme `{name}`"))?.parse()?;
    let Some(parent) = own.remove("inherits") else { return Ok(own) };
    let mut merged = table(parent.as_str().context("`inherits` names a theme")?, seen)?;
    for (scope, value) in own {
        match (merged.get_mut(&scope), value) {
            (Some(Value::Table(palette)), Value::Table(colours)) if scope == "palette" => palette.extend(colours),
            (_, value) => _ = merged.insert(scope, value),
        }
    }
    Ok(merged)
}

fn style(value: &Value, colour: impl Fn(&Value) -> Result<Color>) -> Result<Style> {
    let Some(fields) = value.as_table() else { return Ok(Style::new().fg(colour(value)?)) };
    fields.iter().try_fold(Style::new(), |style, (field, value)| match (field.as_str(), value.as_array()) {
        ("fg", _) => Ok(style.fg(colour(value)?)),
        ("bg", _) => Ok(style.bg(colour(value)?)),
        ("modifiers", Some(names)) => names.iter().try_fold(style, |style, name| {
            let modifier = name.as_str().and_then(|name| Modifier::from_name(&name.to_uppercase()));
            Ok(style.add_modifier(modifier.with_context(|| format!("{name} is not a modifier"))?))
        }),
        _ => bail!("a style has fg, bg and a list of modifiers, not `{field}`; a scope with a dot needs quotes"),
    })
}

/// From the cube of colours and the ramp of greys. A tint stays in the cube, or it would be lost.
fn nearest_of_256(rgb: [u8; 3]) -> u8 {
    const LEVELS: [u8; 6] = [0, 95, 135, 175, 215, 255];
    let (low, high) = (rgb.into_iter().min().unwrap_or(0), rgb.into_iter().max().unwrap_or(0));
    if high - low < 28 && (8..=238).contains(&high) {
        return 232 + (low.midpoint(high).saturating_sub(3) / 10).min(23);
    }
    let [red, green, blue] =
        rgb.map(|part| (0..6).min_by_key(|&level| LEVELS[usize::from(level)].abs_diff(part)).unwrap_or(0));
    16 + 36 * red + 6 * green + blue
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_theme_tells_the_levels_of_doubt_apart_at_every_depth() {
        for (name, true_colour) in BUILT_IN.iter().flat_map(|(name, _)| [(name, true), (name, false)]) {
            let theme = Theme::load(name, true_colour).unwrap();
            let styles =
                [theme.doubt(0.0), theme.doubt(0.6), theme.doubt(0.9), theme.doubt(1.0), theme.get("ui.cursor")];
            assert_eq!(styles.iter().collect::<std::collections::HashSet<_>>().len(), 5, "{name}");
        }
    }
}
