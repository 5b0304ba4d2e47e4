CONVERSION := deps/double-conversion/double-conversion
SOURCES := $(wildcard python/*.c lib/*.c lib/*.cc $(CONVERSION)/*.cc)
HEADERS := $(wildcard python/*.h lib/*.h)
OPTIONS := -fPIC -D_GNU_SOURCE -Ipython -Ilib -I$(CONVERSION) -I/usr/include/python3.11

$(OUT)/ujson.so: $(SOURCES:%=$(OUT)/%.o)
	$(CXX) -shared $^ $(LDFLAGS) -lm -o $@

$(OUT)/%.c.o: %.c $(HEADERS)
	mkdir -p $(@D) && $(CC) $(CFLAGS) $(OPTIONS) -c $< -o $@

$(OUT)/%.cc.o: %.cc
	mkdir -p $(@D) && $(CXX) $(CXXFLAGS) $(OPTIONS) -c $< -o $@
