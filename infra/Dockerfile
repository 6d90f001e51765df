# From the repository's root: docker build --file infra/Dockerfile --tag rumorray:0.1.0 .
# On Linux torch brings CUDA with it, so one image serves CPU and GPU nodes. It needs NVIDIA's driver 580 or later.
FROM python:3.11.7-slim-bookworm

# Ray's launcher copies files with rsync, and KubeRay's probes call wget.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends openssh-client rsync wget \
    && rm -rf /var/lib/apt/lists/*

COPY . /src
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src boto3 && rm -rf /src

# `ray up` mounts its token below the HOME that the image states. The file belongs to the host's first user, 1000.
RUN useradd --create-home --uid 1000 rumorray && install -d -o rumorray -g rumorray /home/rumorray/.ray
USER rumorray
WORKDIR /home/rumorray
ENV HOME=/home/rumorray NVIDIA_DRIVER_CAPABILITIES=compute,utility RAY_USAGE_STATS_ENABLED=0
CMD ["rumorray", "--help"]
