//! Which token each cache slot holds: a prefix tree that evicts what was least recently used.

use std::collections::{BTreeSet, HashMap};

use crate::model::kernels::attention::{BLOCK, View};

#[derive(Clone, Copy, Default)]
struct Node {
    parent: Option<usize>,
    token: u32,
    position: usize,
    /// When it was last on a requested path. Never later than its parent's.
    used: u64,
}

/// The rows of one forward pass.
pub struct Batch {
    pub tokens: Vec<u32>,
    pub positions: Vec<usize>,
    pub view: View,
    /// The same within the model's window, if it has one.
    pub near: Option<View>,
}

pub struct Tree {
    nodes: Vec<Node>,
    children: HashMap<(Option<usize>, u32), usize>,
    /// Lowest first, which keeps a sequence within few blocks.
    free: BTreeSet<usize>,
    clock: u64,
}

impl Tree {
    pub fn new(slots: usize) -> Self {
        Tree { nodes: vec![Node::default(); slots], children: HashMap::new(), free: (0..slots).collect(), clock: 0 }
    }

    /// Returns the slots along each sequence, and those that are new, parents first. If the
    /// sequences do not fit together, fails with the number of slots that they may need.
    pub fn insert(&mut self, sequences: &[&[u32]]) -> Result<(Vec<Vec<usize>>, Vec<usize>), usize> {
        self.clock += 1;
        // Everything that is cached is claimed first, so that making room cannot evict it.
        let mut paths: Vec<Vec<usize>> = sequences.iter().map(|tokens| self.claim(tokens)).collect();
        let mut new = Vec::new();
        for (tokens, path) in sequences.iter().zip(&mut paths) {
            for (position, &token) in tokens.iter().enumerate().skip(path.len()) {
                let parent = path.last().copied();
                if let Some(&shared) = self.children.get(&(parent, token)) {
                    path.push(shared);
                    continue;
                }
                let Some(slot) = self.allocate() else {
                    self.remove(&new);
                    return Err(self.nodes.len() + tokens.len() - position);
                };
                self.nodes[slot] = Node { parent, token, position, used: self.clock };
                self.children.insert((parent, token), slot);
                path.push(slot);
                new.push(slot);
            }
        }
        Ok((paths, new))
    }

    pub fn keep_only(&mut self, tokens: &[u32]) {
        self.clock += 1;
        self.claim(tokens);
        let others: Vec<usize> =
            self.children.values().copied().filter(|&slot| self.nodes[slot].used < self.clock).collect();
        self.remove(&others);
    }

    fn claim(&mut self, tokens: &[u32]) -> Vec<usize> {
        let mut path = Vec::with_capacity(tokens.len());
        for &token in tokens {
            let Some(&slot) = self.children.get(&(path.last().copied(), token)) else { break };
            self.nodes[slot].used = self.clock;
            path.push(slot);
        }
        path
    }

    fn allocate(&mut self) -> Option<usize> {
        if self.free.is_empty() {
            // Oldest and deepest first, so a child always goes before its parent. Freeing many
            // at once leaves runs of slots rather than holes.
            let mut idle: Vec<usize> =
                (0..self.nodes.len()).filter(|&slot| self.nodes[slot].used < self.clock).collect();
            idle.sort_by_key(|&slot| (self.nodes[slot].used, std::cmp::Reverse(self.nodes[slot].position)));
            idle.truncate(self.nodes.len().div_ceil(4));
            self.remove(&idle);
        }
        self.free.pop_first()
    }

    /// Every descendant of these slots must be among them.
    pub fn remove(&mut self, slots: &[usize]) {
        for &slot in slots {
            self.children.remove(&(self.nodes[slot].parent, self.nodes[slot].token));
            self.free.insert(slot);
        }
    }

    pub fn batch(&self, slots: &[usize], window: Option<usize>) -> Batch {
        Batch {
            tokens: slots.iter().map(|&slot| self.nodes[slot].token).collect(),
            positions: slots.iter().map(|&slot| self.nodes[slot].position).collect(),
            view: self.view(slots, usize::MAX),
            near: window.map(|window| self.view(slots, window)),
        }
    }

    fn view(&self, slots: &[usize], window: usize) -> View {
        let all = self.nodes.len().div_ceil(BLOCK);
        let sees = |&slot: &usize| {
            let mut mask = vec![0u16; all];
            for seen in std::iter::successors(Some(slot), |&slot| self.nodes[slot].parent).take(window) {
                mask[seen / BLOCK] |= 1 << (seen % BLOCK);
            }
            mask
        };
        let rows: Vec<Vec<u16>> = slots.iter().map(sees).collect();
        let blocks: Vec<usize> = (0..all).filter(|&block| rows.iter().any(|mask| mask[block] != 0)).collect();
        let masks = rows.iter().flat_map(|mask| blocks.iter().map(|&block| mask[block])).collect();
        View { slots: slots.to_vec(), blocks, masks }
    }
}
