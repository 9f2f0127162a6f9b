/* usage: replay --target=NAME FILE...      Runs a target on each file, without libFuzzer. */
#include <stdio.h>

#include "base/file.h"
#include "fuzz.h"

int main(int argc, char **argv)
{
    PMS_CLOSED int start = open(".", O_PATH);
    LLVMFuzzerInitialize(&argc, &argv);
    for (int i = 2; i < argc; i++) {
        PMS_SCOPED(pms_text_release) struct pms_text contents = {0};
        fprintf(stderr, "replaying %s\n", argv[i]);
        FUZZ_REQUIRE(fuzz_ok(pms_file_read(start, argv[i], SIZE_MAX / 2, &contents)));
        LLVMFuzzerTestOneInput((const uint8_t *)contents.bytes, contents.length);
    }
    return 0;
}
