/** A splay tree with steady insertion and removal: every lookup rewrites old objects. */
final class Splay implements Worker {
    static final class Node { Node left, right; long[] payload; long key; }

    final Rng rng;
    final Node header = new Node();
    Node root;

    Splay(Rng rng, int size) {
        this.rng = rng;
        for (int i = 0; i < size; i++) insert(rng.next() >>> 1);
    }

    void splay(long key) {
        Node smaller = header, larger = header, at = root;
        while (key != at.key) {
            if (key < at.key) {
                Node child = at.left;
                if (child == null) break;
                if (key < child.key) {
                    at.left = child.right;
                    child.right = at;
                    at = child;
                    if (at.left == null) break;
                }
                larger.left = at;
                larger = at;
                at = at.left;
            } else {
                Node child = at.right;
                if (child == null) break;
                if (key > child.key) {
                    at.right = child.left;
                    child.left = at;
                    at = child;
                    if (at.right == null) break;
                }
                smaller.right = at;
                smaller = at;
                at = at.right;
            }
        }
        smaller.right = at.left;
        larger.left = at.right;
        at.left = header.right;
        at.right = header.left;
        header.left = null;
        header.right = null;
        root = at;
    }

    void insert(long key) {
        long[] payload = new long[32];
        payload[31] = key >>> 32;
        Node node = new Node();
        node.key = key;
        node.payload = payload;
        if (root != null) {
            splay(key);
            if (key < root.key) {
                node.left = root.left;
                node.right = root;
                root.left = null;
            } else {
                node.right = root.right;
                node.left = root;
                root.right = null;
            }
        }
        root = node;
    }

    long removeNear(long key) {
        splay(key);
        Node gone = root;
        if (gone.left == null) {
            root = gone.right;
        } else {
            root = gone.left;
            splay(Long.MAX_VALUE);
            root.right = gone.right;
        }
        return gone.payload[31];
    }

    public long operation() {
        insert(rng.next() >>> 1);
        return removeNear(rng.next() >>> 1);
    }

    public long finish() {
        long total = 0;
        while (root != null) total += removeNear(0);
        return total;
    }
}
