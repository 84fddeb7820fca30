/* EMBED(name, "pkg/x/file") defines `const char name[]`: the file's text at build time, with a final NUL. */
#pragma once

#define EMBED(name, path)                                                                                              \
    __asm__(".pushsection .rodata." #name ",\"a\"\n.global " #name "\n" #name ":\n.incbin \"" path                     \
            "\"\n.byte 0\n.popsection");                                                                               \
    extern const char(name)[]
