/** A random graph that is walked and rewired: old-to-old stores and remembered sets. */
final class Graph implements Worker {
    static final class Vertex { Vertex a, b, c, d; long[] label; int id; }

    final Rng rng;
    final Vertex[] vertices;

    Graph(Rng rng, int size) {
        this.rng = rng;
        vertices = new Vertex[size];
        for (int i = 0; i < size; i++) vertices[i] = vertex(i);
        for (Vertex vertex : vertices) for (int k = 0; k < 4; k++) link(vertex, k, pick());
    }

    static Vertex vertex(int id) {
        long[] label = new long[12];
        label[11] = id;
        Vertex vertex = new Vertex();
        vertex.id = id;
        vertex.label = label;
        return vertex;
    }

    Vertex pick() { return vertices[rng.below(vertices.length)]; }

    static Vertex edge(Vertex from, int k) {
        return k == 0 ? from.a : k == 1 ? from.b : k == 2 ? from.c : from.d;
    }

    static void link(Vertex from, int k, Vertex to) {
        if (k == 0) from.a = to;
        else if (k == 1) from.b = to;
        else if (k == 2) from.c = to;
        else from.d = to;
    }

    public long operation() {
        long total = 0;
        for (int i = 0; i < 4; i++) {
            Vertex from = pick();
            Vertex to = edge(from, i);
            total += to.id;
            Vertex other = pick();
            link(from, i, edge(other, i));
            link(other, i, to);
        }
        for (int i = 0; i < 2; i++) {
            Vertex fresh = vertex(rng.below(1 << 30));
            for (int k = 0; k < 4; k++) link(fresh, k, pick());
            int slot = rng.below(vertices.length);
            // A retired vertex loses its edges, which keeps the live set bounded.
            for (int k = 0; k < 4; k++) link(vertices[slot], k, null);
            vertices[slot] = fresh;
        }
        return total;
    }

    public long finish() {
        long total = 0;
        for (Vertex vertex : vertices) for (int k = 0; k < 4; k++) total += edge(vertex, k).label[11];
        return total;
    }
}
