"""What is built from pairs, taken from the best to the worst: links, or a tree of groups."""

from libcpp.vector cimport vector

import numpy as np

from .._core.runtime.common cimport NONE, i32, i64


def assign(const i32[::1] first, const i32[::1] second, capacities):
    """Return how many links each pair gets, if each row has room for `capacities` of them."""
    cdef i64[::1] room = np.array(capacities, np.int64)
    cdef i64[::1] taken = np.zeros(first.shape[0], np.int64)
    cdef i64 pair
    for pair in range(first.shape[0]):
        taken[pair] = min(room[first[pair]], room[second[pair]])
        room[first[pair]] -= taken[pair]
        room[second[pair]] -= taken[pair]
    return np.asarray(taken)


cdef inline i32 find_root(i32* roots, i32 row) noexcept:
    while roots[row] != row:
        roots[row] = roots[roots[row]]
        row = roots[row]
    return row


cdef bint has_root(i32* roots, vector[i32]& rows, i32 root) noexcept:
    for row in rows:
        if find_root(roots, row) == root:
            return True
    return False


def single_linkage(const i32[::1] first, const i32[::1] second, known, const i32[:, ::1] apart):
    """Return each node's parent, the pair that made it, and the first pair that leaves it; or -1.

    The rows are the first nodes, and a parent comes after its children. No node has both rows of
    a pair in `apart`, or rows of two `known` groups. A row that is in none of those has -1 there.
    """
    cdef i32[::1] owners = np.array(known, np.int32)
    cdef i32 n_rows = owners.shape[0], n_nodes = n_rows, a, b
    cdef i32[::1] roots = np.arange(n_rows, dtype=np.int32)
    cdef i32[::1] nodes = np.arange(n_rows, dtype=np.int32)
    cdef i32[::1] sizes = np.ones(n_rows, np.int32)
    cdef i64 pair
    cdef vector[vector[i32]] enemies
    enemies.resize(n_rows if apart.shape[0] else 0)
    for pair in range(apart.shape[0]):
        enemies[apart[pair, 0]].push_back(apart[pair, 1])
        enemies[apart[pair, 1]].push_back(apart[pair, 0])
    result = np.full((3, 2 * n_rows), NONE, np.int64)
    cdef i64[::1] parents = result[0], makers = result[1], exits = result[2]
    for pair in range(first.shape[0]):
        a = find_root(&roots[0], first[pair])
        b = find_root(&roots[0], second[pair])
        if a == b:
            continue
        if sizes[a] < sizes[b]:
            a, b = b, a
        for node in nodes[a], nodes[b]:
            if exits[node] == NONE:
                exits[node] = pair
        if owners[a] != owners[b] and min(owners[a], owners[b]) != NONE:
            continue
        if enemies.size():
            if has_root(&roots[0], enemies[b], a):
                continue
            enemies[a].insert(enemies[a].end(), enemies[b].begin(), enemies[b].end())
        parents[nodes[a]] = parents[nodes[b]] = n_nodes
        makers[n_nodes] = pair
        roots[b] = a
        sizes[a] += sizes[b]
        owners[a] = max(owners[a], owners[b])
        nodes[a] = n_nodes
        n_nodes += 1
    return result[:, :n_nodes].copy()


def inherit_maxima(const i64[::1] parents, values):
    """Return, for each node, the largest of its value and its ancestors'."""
    cdef double[::1] maxima = np.array(values, float)
    cdef i64 node
    for node in range(parents.shape[0] - 1, -1, -1):
        if parents[node] != NONE:
            maxima[node] = max(maxima[node], maxima[parents[node]])
    return np.asarray(maxima)


def cut(const i64[::1] parents, const double[::1] values, double threshold, positions):
    """Return each row's leader, and the value of the smallest node that has them both.

    The groups are the largest nodes whose values reach the threshold. `values` must not rise from
    child to parent. A group's leader is the least of its rows' `positions`.
    """
    cdef i64 n_nodes = parents.shape[0], n_rows = len(positions), node, parent
    cdef i64[::1] leaders = np.append(positions, np.full(n_nodes - n_rows, np.iinfo(np.int64).max))
    cdef double[::1] with_leader = np.array(values)
    for node in range(n_nodes):
        if parents[node] != NONE:
            leaders[parents[node]] = min(leaders[parents[node]], leaders[node])
    for node in range(n_nodes - 1, -1, -1):
        parent = parents[node]
        if parent != NONE and values[parent] >= threshold and leaders[node] != leaders[parent]:
            leaders[node] = leaders[parent]
            with_leader[node] = with_leader[parent]
    return np.asarray(leaders)[:n_rows], np.asarray(with_leader)[:n_rows]
