/* A sampled check on one GPU. On this lattice a spinor has 5.3e9 reals, and the three arrays take 46 GB.
 *
 *     refqcd export domain_wall_hop --sampled --extents 48x40x56x128 --ls 16 --precision single --out cases
 *     nvcc -O2 -arch=native -I cases gpu.cu -o gpu && ./gpu cases && refqcd check cases
 *
 * With -DOFFSET=uint32_t, the kernel reads the start of psi in place of all that lies beyond 2^32 reals.
 */
typedef float real;
#include "hop.h"

enum { BLOCKS = 8192, THREADS = 128 };

#define FOR_EACH(n, count) \
    for (int64_t n = (int64_t)blockIdx.x * blockDim.x + threadIdx.x; n < (count); n += (int64_t)gridDim.x * blockDim.x)

__global__ void self_test_kernel(double *failures) { *failures = refqcd_generator_failures(); }

__global__ void fill_kernel(problem p, refqcd_field field, real *array) {
    FOR_EACH(n, field.slots * p.volume) fill(&p, &field, n, array);
}

__global__ void hop_kernel(problem p, real *out, const real *links, const real *psi) {
    FOR_EACH(n, p.ls * p.volume) hop(&p, n, out + 24 * n, links, psi);
}

__global__ void block_sums_kernel(problem p, refqcd_output output, const real *out, double *sums) {
    FOR_EACH(n, p.ls * p.volume) {
        double reals[24];
        int x[4];
        const int s = slot_and_site_of(&p, n, x);
        for (int k = 0; k < 24; k++) reals[k] = out[24 * n + k];
        atomicAdd(sums + refqcd_block_of(&output, x), refqcd_weighted_sum(&output, x, 24 * s, 24, reals));
    }
}

static void checked(cudaError_t error) {
    if (error == cudaSuccess) return;
    fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
    exit(2);
}

static void finish() {
    checked(cudaGetLastError());
    checked(cudaDeviceSynchronize());
}

template <typename T> static T *zeros(int64_t count) {
    T *array;
    checked(cudaMalloc((void **)&array, count * sizeof(T)));
    checked(cudaMemset(array, 0, count * sizeof(T)));
    return array;
}

static bool generator_is_right() {
    double failures, *on_device = zeros<double>(1);
    self_test_kernel<<<1, 1>>>(on_device);
    finish();
    checked(cudaMemcpy(&failures, on_device, sizeof failures, cudaMemcpyDeviceToHost));
    checked(cudaFree(on_device));
    return failures == 0;
}

static real *generated(const refqcd_case *c, const problem &p, const char *input) {
    const refqcd_field field = refqcd_generated(c, input);
    real *array = zeros<real>(field.slots * p.volume * field.reals);
    fill_kernel<<<BLOCKS, THREADS>>>(p, field, array);
    finish();
    return array;
}

struct result {
    const problem *p;
    const real *out;
};

/* Only the sampled sites leave the device. */
static void read_site(const int x[4], double *reals, void *data) {
    const result *r = (const result *)data;
    for (int s = 0; s < r->p->ls; s++) {
        real spinor[24];
        checked(cudaMemcpy(spinor, r->out + 24 * index_of(r->p, s, x), sizeof spinor, cudaMemcpyDeviceToHost));
        for (int k = 0; k < 24; k++) reals[24 * s + k] = spinor[k];
    }
}

static void write_block_sums(const refqcd_case *c, const problem &p, const real *out) {
    const refqcd_output output = refqcd_output_of(c, "out", NULL);
    if (!output.blocks) return;
    double *sums = new double[output.blocks], *on_device = zeros<double>(output.blocks);
    block_sums_kernel<<<BLOCKS, THREADS>>>(p, output, out, on_device);
    finish();
    checked(cudaMemcpy(sums, on_device, output.blocks * sizeof(double), cudaMemcpyDeviceToHost));
    refqcd_write_sums(c, "out", &output, sums);
    checked(cudaFree(on_device));
    delete[] sums;
}

int main(int argc, char **argv) {
    refqcd_case c;
    if (argc != 2) {
        fprintf(stderr, "usage: %s FOLDER\n", argv[0]);
        return 2;
    }
    if (!generator_is_right()) {
        fprintf(stderr, "the generator misses its test vectors on this device\n");
        return 2;
    }
    for (int which = 0; refqcd_open_number(&c, argv[1], which); which++) {
        if (!refqcd_is(&c, "kernel", "domain_wall_hop")) continue;
        const problem p = problem_of(&c);
        printf("%s: a spinor has %lld reals\n", c.name, 24LL * p.ls * p.volume);
        real *links = generated(&c, p, "links"), *psi = generated(&c, p, "psi");
        real *out = p.xpay ? generated(&c, p, "x") : zeros<real>(p.ls * p.volume * 24);

        hop_kernel<<<BLOCKS, THREADS>>>(p, out, links, psi);
        finish();

        result r = {&p, out};
        refqcd_write_samples(&c, "out", NULL, read_site, &r);
        write_block_sums(&c, p, out);
        checked(cudaFree(links));
        checked(cudaFree(psi));
        checked(cudaFree(out));
    }
    return 0;
}
