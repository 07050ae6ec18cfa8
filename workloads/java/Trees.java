/** Short-lived binary trees beside a forest of long-lived ones: allocation and survival. */
final class Trees implements Worker {
    static final class Node { Node left, right; int value; }

    static final int KEPT_DEPTH = 6;
    final Rng rng;
    final Node[] forest;

    Trees(Rng rng, int size) {
        this.rng = rng;
        forest = new Node[size];
        for (int i = 0; i < size; i++) forest[i] = bottomUp(KEPT_DEPTH, i);
    }

    static Node bottomUp(int depth, int value) {
        Node left = depth == 0 ? null : bottomUp(depth - 1, value + 1);
        Node right = depth == 0 ? null : bottomUp(depth - 1, value + 2);
        Node node = new Node();
        node.left = left;
        node.right = right;
        node.value = value;
        return node;
    }

    static Node topDown(int depth, int value) {
        Node node = new Node();
        node.value = value;
        if (depth > 0) {
            node.left = topDown(depth - 1, value + 1);
            node.right = topDown(depth - 1, value + 2);
        }
        return node;
    }

    static long sum(Node node) {
        return node == null ? 0 : node.value + sum(node.left) + sum(node.right);
    }

    public long operation() {
        int depth = 4 + 2 * rng.below(4);
        int value = rng.below(1 << 20);
        Node tree = rng.below(2) == 0 ? bottomUp(depth, value) : topDown(depth, value);
        if (depth == KEPT_DEPTH) forest[rng.below(forest.length)] = tree;
        return sum(tree);
    }

    public long finish() {
        long total = 0;
        for (Node tree : forest) total += sum(tree);
        return total;
    }
}
