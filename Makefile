# Run through ./build.sh, which installs the compiler and fetches vendor/src first.
#
#   VARIANT        static (musl; the product), asan or tsan (glibc)
#   SYSTEM         linux or darwin
#   IO             linux, or posix for the portable code that Darwin uses
#   CC, AR         the toolchain
#   BUILD          the output folder
#   EXTRA_CFLAGS   added when compiling our code and vendor code
#   EXTRA_LDFLAGS  added when linking

VERSION := 0.1.0
VARIANT ?= static
SYSTEM ?= linux
IO ?= $(if $(filter linux,$(SYSTEM)),linux,posix)

ifeq ($(VARIANT),static)
  BUILD ?= build
  default_cc := musl-gcc
  vendor_cflags := -fno-pie -fno-asynchronous-unwind-tables -fno-unwind-tables
  variant_cflags := -O2 $(vendor_cflags) -fstack-protector-strong
  # What never runs once for each pod, sample or byte is compiled for size.
  tuned := cmd/% pkg/cli/% pkg/controller/% pkg/settings/% pkg/wake/% pkg/vertical/change/%
  tuning := -Os
  variant_ldflags := -static -no-pie -s
else
  BUILD ?= build/$(VARIANT)
  default_cc := gcc
  sanitize_asan := -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
  sanitize_tsan := -fsanitize=thread
  variant_cflags := -O0 -g -fno-omit-frame-pointer $(sanitize_$(VARIANT))
  # Optimising doubles the time to compile, so only what runs for each byte gets it.
  tuned := pkg/base/% pkg/json/% pkg/prometheus/%
  tuning := -O1
  variant_ldflags := $(sanitize_$(VARIANT))
  # Vendor code is not instrumented, so the two sanitizer builds share one copy.
  VENDOR_BUILD ?= $(dir $(BUILD))glibc
endif
system_ldflags := -Wl,--gc-sections -Wl,-z,noexecstack
ifeq ($(SYSTEM),darwin)
  # Without this, zlib takes the system for the Mac OS of the 1990s, and defines fdopen away.
  vendor_cflags := -Dfdopen=fdopen
  # There int64_t is a long long, of the same size as the long that our formats name. Linux builds check the formats.
  variant_cflags := -Os -fno-unwind-tables -fno-asynchronous-unwind-tables -fstack-protector-strong -Wno-format
  variant_ldflags := -s
  system_ldflags := -Wl,-dead_strip
endif
VENDOR_BUILD ?= $(BUILD)
ifeq ($(origin CC),default)
  CC := $(default_cc)
endif
CCACHE ?= $(shell command -v ccache)

warnings := -Werror -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wundef \
  -Wpointer-arith $(if $(findstring zig,$(CC)),,-Wno-format-truncation) -Wno-missing-field-initializers
language := -std=c11 -D_GNU_SOURCE -ffp-contract=off -Ipkg \
  $(addprefix -isystem vendor/src/,bearssl/inc jsmn libyaml/include zlib)
version_flag := -DVERSION='"$(VERSION)"'
sections := -ffunction-sections -fdata-sections
compile := $(CC) $(language) $(warnings) $(sections) $(variant_cflags) $(EXTRA_CFLAGS)
compile_vendor := $(CC) -Os -w $(sections) $(vendor_cflags) $(EXTRA_CFLAGS) \
  $(addprefix -Ivendor/src/,bearssl/inc bearssl/src libyaml/include) \
  -DYAML_VERSION_MAJOR=0 -DYAML_VERSION_MINOR=2 -DYAML_VERSION_PATCH=5 -DYAML_VERSION_STRING='"0.2.5"'
link := $(CC) $(variant_ldflags) $(system_ldflags) $(EXTRA_LDFLAGS)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(sort $(1)))
os_sources := $(addprefix pkg/os/,$(SYSTEM).c $(IO)_io.c $(IO)_poller.c keep_alive.c)
pkg_objects := $(call objects,$(shell find pkg -name '*.c' ! -path 'pkg/os/*') $(os_sources))
pkg_objects += $(BUILD)/obj/zones.o
cmd_objects := $(call objects,$(wildcard cmd/kubectl-autoscale/*.c))
support_objects := $(call objects,$(filter-out %_test.c,$(wildcard tests/unit/*.c)))
# Parts of the names of BearSSL's files for servers, small processors and ciphers that we do not offer: half of them.
vendor_unused := server scert 1_keygen 2_keygen t_keygen encode_ oaep i15 m15 rsa_i32 pwr8 eax cbc ccm des_ aes_big aes_small aes_ct_
vendor_sources := $(foreach file,$(sort $(wildcard $(addprefix vendor/src/,bearssl/src/*/*.c libyaml/src/*.c zlib/*.c))), \
  $(if $(strip $(foreach part,$(vendor_unused),$(findstring $(part),$(file)))),,$(file)))
vendor_objects := $(patsubst %.c,$(VENDOR_BUILD)/obj/%.o,$(vendor_sources))
libraries := $(BUILD)/libpkg.a $(VENDOR_BUILD)/libvendor.a

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: libraries print-flags FORCE

$(BUILD)/kubectl-autoscale: $(cmd_objects) $(libraries) $(BUILD)/link.stamp
	$(link) -o $@ $(cmd_objects) $(libraries) -lm -pthread

$(BUILD)/unit/%: $(BUILD)/obj/tests/unit/%_test.o $(BUILD)/libsupport.a $(libraries)
	mkdir -p $(@D)
	$(link) -o $@ $^ -lcmocka $(peer_libraries) -lm -pthread
$(BUILD)/unit/tls13: peer_libraries := -lssl -lcrypto

$(BUILD)/bench/programs/%: $(BUILD)/obj/tests/bench/%.o $(libraries)
	mkdir -p $(@D)
	$(link) -o $@ $^ -lm -pthread

$(BUILD)/targets/%: $(BUILD)/obj/tests/fuzz/%.o $(libraries)
	mkdir -p $(@D)
	$(link) -o $@ $^ -lm -pthread

libraries: $(libraries)

print-flags:
	echo $(language) $(version_flag)

$(BUILD)/libpkg.a: $(pkg_objects) $(BUILD)/link.stamp
$(BUILD)/libsupport.a: $(support_objects) $(BUILD)/link.stamp
$(VENDOR_BUILD)/libvendor.a: $(vendor_objects)
%.a:
	rm -f $@
	$(AR) qcsD $@ $(filter %.o,$^)

$(VENDOR_BUILD)/obj/vendor/%.o: vendor/%.c $(VENDOR_BUILD)/vendor.stamp
	mkdir -p $(@D)
	$(CCACHE) $(compile_vendor) -c -o $@ $<

$(BUILD)/zones.c: vendor/zones.sh $(wildcard /usr/share/zoneinfo/tzdata.zi)
	mkdir -p $(@D)
	vendor/zones.sh >$@

$(BUILD)/obj/zones.o: $(BUILD)/zones.c pkg/base/zone_table.h $(BUILD)/compile.stamp
	mkdir -p $(@D)
	$(compile) -c -o $@ $<

$(BUILD)/obj/%.o: %.c $(BUILD)/compile.stamp
	mkdir -p $(@D)
	$(if $(filter $(embedding),$<),,$(CCACHE)) $(compile) $(if $(filter $(tuned),$<),$(tuning)) \
	  $(if $(filter pkg/cli/%,$<),$(version_flag)) -MMD -MP -c -o $@ $<

# Neither -MMD nor ccache sees a file that the assembler's .incbin embeds.
embedding := $(shell grep -rlE --include='*.c' 'incbin|EMBED' pkg cmd 2>/dev/null)
$(call objects,$(embedding)): $(filter-out %.c %.h,$(wildcard pkg/*/*.* pkg/*/*/*.* completions/*))

# A stamp is rewritten when its text changes, so that a new flag or a removed source file rebuilds what it affects.
$(BUILD)/compile.stamp: export text := $(compile) $(tuned) $(tuning) $(VERSION)
$(BUILD)/link.stamp: export text := $(link) $(pkg_objects) $(cmd_objects) $(support_objects)
$(VENDOR_BUILD)/vendor.stamp: export text := $(compile_vendor) $(vendor_unused) $(shell cksum <vendor/pins)
%.stamp: FORCE
	mkdir -p $(@D)
	printf '%s\n' "$$text" | cmp -s - $@ || printf '%s\n' "$$text" >$@

-include $(patsubst %.o,%.d,$(pkg_objects) $(cmd_objects) $(call objects,$(wildcard tests/*/*.c)))
